// Figures are drawn as they come near the window, so a long report opens at once.

const AXIS = {
  gridcolor: "#eceef1",
  linecolor: "#c5cad1",
  zerolinecolor: "#c5cad1",
  automargin: true,
  ticklabelstandoff: 3,
  title: { standoff: 8, font: { size: 12 } },
};
const LOOK = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#55606d" },
  margin: { l: 46, r: 10, t: 8, b: 40 },
  showlegend: false,
  bargap: 0.15,
  hoverlabel: { bgcolor: "#fff", font: { color: "#1b2430" } },
  xaxis: AXIS,
  yaxis: AXIS,
  // On a touch screen a drag must scroll the page.
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};
const CONFIG = { responsive: true, displayModeBar: false, showTips: false };

function unpack(element) {
  const bytes = Uint8Array.from(atob(element.dataset.packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "Content-Type": "text/csv" } });
}

// An empty script runs as soon as it is given its text.
const library = document.getElementById("plotly");
library.text = await unpack(library).text();
const layers = await unpack(document.body).json();

async function draw(figure) {
  const { charts, hours } = await unpack(figure).json();
  const places = figure.querySelectorAll(".chart");
  const plots = await Promise.all(
    charts.map(({ data, layout }, index) => {
      const traces = data.flatMap((trace) => (trace.layer ? structuredClone(layers[trace.layer]) : trace));
      return Plotly.newPlot(places[index], traces, { ...layout, template: { layout: LOOK } }, { ...CONFIG });
    }),
  );
  for (const key of figure.querySelectorAll(".legend button")) key.onclick = () => toggle(key, plots);
  if (hours.labels) playStorm(figure, plots, hours);
  figure.classList.add("drawn");
}

function toggle(key, plots) {
  const visible = key.getAttribute("aria-pressed") === "false";
  key.setAttribute("aria-pressed", visible);
  for (const plot of plots) {
    const traces = plot.data.flatMap((trace, index) => (trace.legendgroup === key.value ? [index] : []));
    if (traces.length) Plotly.restyle(plot, { visible }, traces);
  }
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "600px" },
);
for (const figure of document.querySelectorAll("figure")) watcher.observe(figure);

for (const choice of document.querySelectorAll(".choice")) {
  const menu = choice.querySelector("select");
  menu.onchange = () => {
    const options = choice.querySelectorAll(":scope > .option");
    options.forEach((option, index) => (option.hidden = index !== menu.selectedIndex));
    // The window may have changed its size while these were hidden.
    options[menu.selectedIndex].querySelectorAll(".drawn .chart").forEach((plot) => Plotly.Plots.resize(plot));
  };
}

for (const link of document.querySelectorAll("a[download]")) {
  link.href = URL.createObjectURL(await unpack(link).blob());
}
