// metrics.js - one size's configurations, by their time and their energy or another metric.

function drawAgainstTime(points, title, scale, width) {
  const reach = ({ value, spread }) => [value * (1 - Math.min(spread, 1) / 2), value * (1 + spread / 2)];
  const chart = plot({
    width, height: 270,
    across: timeScale(points.map(({ us }) => us)), acrossTitle: "time (log scale)",
    up: logScale(points.flatMap(reach).map((value) => value * scale), (value) => (value < 1e3 ? brief(value) : withPrefix(value))),
    upTitle: shortened(title, width / CHARACTER),
  });
  const winnerLast = [...points].sort((a, b) => a.winner - b.winner);
  chart.add(winnerLast.map((point) => {
    const [x, style] = [chart.x(point.us), point.winner ? STYLE.winner : STYLE.baseline];
    const [low, high] = reach(point).map((value) => chart.y(value * scale));
    return svg("g", { tip: [point.config, point.text, point.watts, timeText(point.us)] },
      line(x, low, x, high, { stroke: colour(style) }), mark(style, x, chart.y(point.value * scale), point.winner ? 1.3 : 0.9));
  }));
  return [legend([{ name: "winner", style: STYLE.winner }, { name: "others", style: STYLE.baseline }]), chart.root];
}

function drawEnergy({ entry: { energies }, width }) {
  if (!energies) return null;
  const first = (key) => energies.reduce((a, b) => (b[key] < a[key] ? b : a));
  const [fastest, thriftiest] = [first("us"), first("value")];
  const [unit, scale] = thriftiest.value < 1e-3 ? ["µJ", 1e6] : thriftiest.value < 1 ? ["mJ", 1e3] : ["J", 1];
  return [
    note(thriftiest === fastest ? "The fastest of these also takes the least energy. " :
      `The least energy is ${percent(1 - thriftiest.value / fastest.value)} below that of the fastest, in ${percent(thriftiest.us / fastest.us - 1)} more time. `,
    "A line is the spread of the turns."),
    drawAgainstTime(energies, `${unit} a launch (log scale)`, scale, width),
  ];
}

function drawObjective({ entry: { values, study }, width }) {
  return values && [
    drawAgainstTime(values, `${DATA.objective} (log scale)`, 1, width),
    values.length < study?.times.count && cut(`Cut to ${whole(values.length)} of ${whole(study.times.count)} correct tries.`),
  ];
}
