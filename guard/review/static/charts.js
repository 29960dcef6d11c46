// Draws each element that has a data-chart. A step of the chart runs from `from` to `to`, in Unix time.
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const date = (time, more) =>
  new Date(time * 1000).toLocaleString("en-GB", { timeZone: "UTC", day: "numeric", month: "short", ...more });
const CLOCK = { hour: "2-digit", minute: "2-digit" };

function drawBars(plot, chart) {
  chart.from.forEach((from, at) => {
    const [left, right] = [from, chart.to[at]].map((time) => plot.valToPos(time, "x", true));
    const width = Math.min(0.76 * (right - left), 56 * devicePixelRatio);
    let total = 0;
    chart.series.forEach((series, index) => {
      if (!plot.series[index + 1].show) return;
      const [bottom, top] = [total, (total += series.values[at])].map((y) => plot.valToPos(y, "y", true));
      plot.ctx.fillStyle = colour(series.colour);
      plot.ctx.fillRect((left + right - width) / 2, top, width, bottom - top);
    });
  });
}

function drawIntervals(plot, chart) {
  chart.series.forEach((series, index) => {
    if (!plot.series[index + 1].show) return;
    plot.ctx.fillStyle = `${colour(series.colour)}26`;
    series.values.forEach((value, at) => {
      if (value === null) return;
      const [left, right] = [chart.from[at], chart.to[at]].map((time) => plot.valToPos(time, "x", true));
      const [bottom, top] = [series.low[at], series.high[at]].map((y) => plot.valToPos(y, "y", true));
      plot.ctx.fillRect(left + 1, top, right - left - 2, bottom - top);
    });
  });
}

function drawMarks({ ctx, bbox, ...plot }, chart) {
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = colour("ink");
  ctx.font = `${11 * devicePixelRatio}px system-ui`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([4 * devicePixelRatio, 3 * devicePixelRatio]);
  let free = 0;
  for (const [time, name] of chart.marks) {
    if (time < chart.from[0]) continue;
    const x = plot.valToPos(time + 1800, "x", true);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    const half = ctx.measureText(name).width / 2;
    const centre = Math.min(x, bbox.left + bbox.width - half);
    if (centre - half < free) continue;
    ctx.fillText(name, centre, bbox.top - 3 * devicePixelRatio);
    free = centre + half + 6 * devicePixelRatio;
  }
  ctx.restore();
}

function draw(element) {
  const chart = JSON.parse(element.dataset.chart);
  const bars = chart.kind === "bars";
  const hourly = chart.to.at(-1) - chart.from[0] <= 3 * 86400;
  const shown = (plot) => chart.series.filter((_, index) => plot.series[index + 1].show);
  const highest = (plot) =>
    Math.max(...chart.from.map((_, at) => shown(plot).reduce(
      (most, series) => (bars ? most + series.values[at] : Math.max(most, series.high[at])), 0)));
  const axis = { stroke: colour("quiet"), font: "11px system-ui", ticks: { show: false }, grid: { stroke: colour("line"), width: 1 } };
  const size = () => ({ width: element.clientWidth, height: 230 });
  const plot = new uPlot(
    {
      ...size(),
      padding: [18, 12, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "UTC"),
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: {
        x: { range: [chart.from[0], chart.to.at(-1)] },
        y: { range: (plot) => [0, bars ? Math.max(4, 1.05 * highest(plot)) : Math.min(1, 1.1 * highest(plot)) || 1] },
      },
      axes: [
        { ...axis, grid: { show: false }, size: 28, space: hourly ? 90 : 60,
          incrs: [1, 2, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160, 8760].map((hours) => hours * 3600).filter((step) => hourly || step >= 86400),
          values: (_, times) => times.map((time) => date(time, hourly && CLOCK)) },
        { ...axis, size: 46, ...(bars && { incrs: [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power)) }),
          values: (_, values) => values.map((y) => (bars ? y.toLocaleString("en", { notation: "compact" }) : `${+(100 * y).toFixed(1)}%`)) },
      ],
      series: [
        { label: " ", value: (_, __, ___, at) => {
          if (at === null) return "";
          const [first, last] = [date(chart.from[at], hourly && CLOCK), date(chart.to[at] - 1)];
          return hourly || first === last ? first : `${first} to ${last}`;
        } },
        ...chart.series.map((series) => ({
          label: series.name,
          stroke: colour(series.colour),
          width: 2,
          points: { show: !bars, size: 7, fill: colour(series.colour) },
          ...(bars && { paths: () => null, fill: colour(series.colour) }),
          value: (_, value) => (value === null ? "" : bars ? value.toLocaleString("en") : percent(value)),
        })),
      ],
      hooks: {
        drawAxes: [(plot) => (bars ? drawBars : drawIntervals)(plot, chart)],
        draw: [(plot) => drawMarks(plot, chart)],
      },
    },
    [chart.from.map((from, at) => (from + chart.to[at]) / 2), ...chart.series.map((series) => series.values)],
    element,
  );
  plot.over.addEventListener("click", () => plot.cursor.idx !== null && location.assign(chart.links[plot.cursor.idx]));
  new ResizeObserver(() => plot.setSize(size())).observe(element);
}

document.querySelectorAll("[data-chart]").forEach(draw);
