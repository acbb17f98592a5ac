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
  hoverlabel: { namelength: 40, bgcolor: "#fff", font: { color: "#1b2430" } },
  xaxis: AXIS,
  yaxis: AXIS,
  // On a touch screen a drag must scroll the page.
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false };

function unpack(element) {
  const bytes = Uint8Array.from(atob(element.dataset.packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "Content-Type": "text/csv" } });
}

// Printing waits for no promise, so every figure that a menu does not hide is unpacked before any is drawn.
const contents = new Map();
const unhidden = () => [...document.querySelectorAll("figure:not([hidden] *)")];

function prepare() {
  const fresh = unhidden().filter((figure) => !contents.has(figure));
  return Promise.all(fresh.map(async (figure) => contents.set(figure, await unpack(figure).json())));
}

// Each figure that is near the window now or later is then drawn, or fitted to its new size.
function watch() {
  watcher.disconnect();
  for (const figure of contents.keys()) watcher.observe(figure);
}

// An empty script runs as soon as it is given its text.
const library = document.getElementById("plotly");
const [source, layers] = await Promise.all([unpack(library).text(), unpack(document.body).json(), prepare()]);
library.text = source;

function draw(figure) {
  const plots = [...figure.querySelectorAll(".chart")];
  if (figure.matches(".drawn")) return plots.forEach(refit);
  const { charts, hours } = contents.get(figure);
  charts.forEach(({ data, layout }, index) => {
    const traces = data.flatMap((trace) => (trace.layer ? structuredClone(layers[trace.layer]) : trace));
    zoomOutOnDoubleClick(plots[index], layout);
    Plotly.newPlot(plots[index], traces, { ...layout, template: { layout: LOOK } }, { ...CONFIG });
  });
  for (const key of figure.querySelectorAll(".legend button")) key.onclick = () => toggle(key, plots);
  zoomTogether(plots.filter((plot) => plot.layout.meta === "map"));
  if (hours.labels) playStorm(figure, plots, hours);
  figure.classList.add("drawn");
}

// plotly.js's own double click takes one tap for two, and is lost while the first click redraws a map.
function zoomOutOnDoubleClick(plot, layout) {
  const whole = {};
  for (const axis of ["xaxis", "yaxis"]) {
    const { range, autorange = true } = layout[axis];
    Object.assign(whole, range ? { [`${axis}.range`]: [...range] } : { [`${axis}.autorange`]: autorange });
  }
  let clicks = 0;
  plot.onmousedown = ({ detail }) => (clicks = detail);
  plot.parentElement.onclick = () => clicks === 2 && Plotly.relayout(plot, structuredClone(whole));
}

function zoomTogether(maps) {
  for (const map of maps) {
    map.on("plotly_relayout", (change) => {
      if (!Object.keys(change).some((key) => key.includes("range"))) return;
      for (const other of maps.filter((other) => other !== map)) {
        const { xaxis, yaxis } = map.layout;
        Plotly.update(other, {}, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
      }
    });
  }
}

function refit(plot) {
  const { clientWidth, clientHeight } = plot.querySelector(".main-svg");
  const gap = Math.hypot(clientWidth - plot.clientWidth, clientHeight - plot.clientHeight);
  if (gap > 2) Plotly.relayout(plot, { autosize: true });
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
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);

// Menus with one label keep in step: by the option's text, or else by its place.
const menus = [...document.querySelectorAll("select")];
for (const changed of menus) {
  changed.onchange = () => {
    for (const menu of menus.filter((menu) => menu.name === changed.name)) {
      if ([...menu.options].some((option) => option.value === changed.value)) menu.value = changed.value;
      else if (menu.length === changed.length) menu.selectedIndex = changed.selectedIndex;
      const options = menu.closest(".choice").querySelectorAll(":scope > .option");
      options.forEach((option, index) => (option.hidden = index !== menu.selectedIndex));
    }
    prepare().then(watch);
  };
}

onbeforeprint = () => {
  document.body.classList.add("printing");
  unhidden().filter((figure) => contents.has(figure)).forEach(draw);
};
onafterprint = () => {
  document.body.classList.remove("printing");
  watch();
};
onresize = watch;

watch();
for (const link of document.querySelectorAll("a[download]")) {
  link.href = URL.createObjectURL(await unpack(link).blob());
}
