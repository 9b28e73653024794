"use strict";

// From the visible layer up. Without this script, every connection's panel is shown.
const buttons = [...document.querySelectorAll(".graph button")];
const panelOf = (button) => document.getElementById(button.getAttribute("aria-controls"));

function choose(chosen) {
  for (const button of buttons) {
    button.setAttribute("aria-expanded", button === chosen);
    panelOf(button).hidden = button !== chosen;
  }
}

buttons.forEach((button, index) => {
  button.addEventListener("focus", () => choose(button));
  button.addEventListener("click", () => {
    choose(button);
    // On a narrow screen the panel is below the graph, perhaps out of sight.
    if (panelOf(button).getBoundingClientRect().top > 0.8 * innerHeight) {
      panelOf(button).scrollIntoView();
    }
  });
  button.addEventListener("keydown", (event) => {
    const places = { ArrowUp: index + 1, ArrowDown: index - 1, Home: 0, End: buttons.length - 1 };
    if (event.key in places) {
      event.preventDefault();
      buttons[places[event.key]]?.focus();
    }
  });
});

choose(buttons[0]);
