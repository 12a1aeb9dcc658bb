"use strict";
// The contents, wide tables and figures. Without this script the page is plainer, but whole.

function followReading() {
  const menu = document.querySelector("nav details");
  if (!menu) return;
  const links = [...menu.querySelectorAll("a")];
  const hasSidebar = matchMedia("(min-width: 75rem)"); // as in report.css
  const adapt = () => (menu.open = hasSidebar.matches);
  const markSection = () => {
    const hasBegun = (link) => document.querySelector(link.hash).getBoundingClientRect().top < 120;
    const current = links.findLast(hasBegun) ?? links[0];
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
    document.getElementById("current-section").textContent = current === links[0] ? "" : current.textContent;
  };
  hasSidebar.addEventListener("change", adapt);
  document.addEventListener("click", (event) => event.target.closest("nav summary") || adapt());
  addEventListener("scroll", markSection, { passive: true });
  adapt();
  markSection();
}

// A table that goes on to the right says so. A figure that was shrunk to fit offers its full size.
function showWhatScrolls() {
  const update = (box) => {
    const image = box.querySelector("img");
    const { classList } = box.parentElement;
    classList.toggle("is-wide", box.scrollWidth > box.clientWidth + 1);
    classList.toggle("goes-on", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
    classList.toggle("is-shrunk", image !== null && image.naturalWidth > box.clientWidth);
  };
  const observer = new ResizeObserver((entries) => entries.forEach(({ target }) => update(target)));
  for (const box of document.querySelectorAll(".scroll")) {
    observer.observe(box);
    box.addEventListener("scroll", () => update(box), { passive: true });
    box.querySelector("img")?.addEventListener("click", () => box.parentElement.classList.toggle("is-enlarged"));
  }
}

followReading();
showWhatScrolls();
