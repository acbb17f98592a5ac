// A storm's hourly maps, the series of one cell, and its track. report/storms.py lays out the charts.

const ARROW_ANGLE = 0.5;
const MILLISECONDS_PER_FRAME = 180;

function traceOf(plot, role) {
  return plot.data.findIndex((trace) => trace.meta === role);
}

// Arrows as one broken line. `places` are [x, y], and `vectors` [dx, dy] in the same units.
function arrows(places, vectors) {
  const x = [];
  const y = [];
  places.forEach(([middleX, middleY], index) => {
    const [dx, dy] = vectors[index];
    const [tipX, tipY] = [middleX + dx / 2, middleY + dy / 2];
    const [back, heading] = [0.35 * Math.hypot(dx, dy), Math.atan2(dy, dx)];
    const barbs = [heading - ARROW_ANGLE, heading + ARROW_ANGLE];
    const [leftX, rightX] = barbs.map((angle) => tipX - back * Math.cos(angle));
    const [leftY, rightY] = barbs.map((angle) => tipY - back * Math.sin(angle));
    x.push(tipX - dx, tipX, null, leftX, tipX, rightX, null);
    y.push(tipY - dy, tipY, null, leftY, tipY, rightY, null);
  });
  return { x, y };
}

// plotly.js's own click event would snap to a station nearby.
function onPick(map, picked) {
  map.onclick = ({ clientX, clientY }) => {
    const { left, bottom, width, height } = map.querySelector(".nsewdrag").getBoundingClientRect();
    const shares = [(clientX - left) / width, (bottom - clientY) / height];
    const along = ({ range: [from, to] }, index) => from + shares[index] * (to - from);
    if (shares.every((share) => share >= 0 && share <= 1)) picked(...[map.layout.xaxis, map.layout.yaxis].map(along));
  };
}

function playStorm(figure, plots, hours) {
  const [wrfMap, modelMap, differenceMap, series, track] = plots;
  const maps = [wrfMap, modelMap, differenceMap];
  const [button, peakButton, slider, clock] = figure.querySelector(".clock").children;
  const set = (plot, role, values) => Object.assign(plot.data[traceOf(plot, role)], values);
  let timer = null;
  let peak = 0;

  function showHour() {
    const hour = slider.valueAsNumber;
    const [wrf, model] = [hours.wrf[hour], hours.model[hour]];
    const difference = model.map((row, y) => row.map((speed, x) => speed - wrf[y][x]));
    [wrf, model, difference].forEach((z, index) => set(maps[index], "values", { z }));
    set(wrfMap, "arrows", arrows(hours.places, hours.wrf_arrows[hour]));
    set(modelMap, "arrows", arrows(hours.places, hours.model_arrows[hour]));
    const { x, y, lon, lat } = hours.centre;
    for (const map of maps) set(map, "centre", { x: [x[hour]], y: [y[hour]] });
    set(track, "centre", { x: [lon[hour]], y: [lat[hour]] });
    Object.assign(series.layout.shapes[0], { x0: hours.times[hour], x1: hours.times[hour] });
    clock.value = hours.labels[hour];
    slider.setAttribute("aria-valuetext", clock.value);
    plots.forEach((plot) => Plotly.redraw(plot));
  }

  function showCell(y, x) {
    const at = (name) => hours[name].map((frame) => frame[y][x]);
    for (const name of ["wrf", "model"]) set(series, name, { y: at(name) });
    set(series, "interval", { y: [...at("lower"), ...at("upper").reverse()] });
    set(series, "bounds", { y: at("upper"), customdata: at("lower") });
    peak = at("wrf").indexOf(Math.max(...at("wrf")));
    for (const map of maps) set(map, "cell", { x: [hours.x[x]], y: [hours.y[y]] });
    const [lat, lon] = [hours.lat[y][x], hours.lon[y][x]];
    series.previousElementSibling.querySelector("small").textContent =
      `${Math.abs(lat).toFixed(2)}°${lat < 0 ? "S" : "N"}, ${Math.abs(lon).toFixed(2)}°${lon < 0 ? "W" : "E"}. ` +
      `WRF's peak is ${at("wrf")[peak]} m/s, at ${hours.labels[peak]}.`;
    showHour();
  }

  function nearest(places, place) {
    const distances = places.map((other) => Math.abs(other - place));
    return distances.indexOf(Math.min(...distances));
  }

  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }

  function advance() {
    if (!figure.offsetParent) return pause();
    slider.value = (slider.valueAsNumber + 1) % hours.labels.length;
    showHour();
  }

  slider.oninput = showHour;
  button.onclick = () => {
    if (timer) return pause();
    timer = setInterval(advance, MILLISECONDS_PER_FRAME);
    button.textContent = "Pause";
  };
  peakButton.onclick = () => {
    pause();
    slider.value = peak;
    showHour();
  };
  for (const map of maps) onPick(map, (x, y) => showCell(nearest(hours.y, y), nearest(hours.x, x)));
  showCell(...hours.cell);
}
