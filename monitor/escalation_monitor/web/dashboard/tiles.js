// A tile for each room: its level, its trend and its microphone.

import { linePath } from "./chart.js";
import { $, fromTemplate, setAttribute, setText, setTone, syncList } from "./dom.js";
import { state } from "./state.js";

export const SPARK_S = 90;
const MANY_ROOMS = 12;
const TREND_POINTS = 2;
const WALL_TILE_ASPECT = 1.7;

const mean = (scores) => scores.reduce((sum, score) => sum + score, 0) / scores.length;

function trend(points) {
  const between = (oldest, newest) =>
    points
      .filter(
        ([time, score]) =>
          score !== null && time > state.now - oldest && time <= state.now - newest,
      )
      .map(([, score]) => score);
  const change = mean(between(5, -1)) - mean(between(20, 5));
  if (Number.isNaN(change)) return "";
  return Math.abs(change) < TREND_POINTS ? "→ Steady" : change > 0 ? "↗ Rising" : "↘ Falling";
}

function drawSpark(tile, room) {
  const points = room.points.slice(-2 * SPARK_S).filter(([time]) => time > state.now - SPARK_S);
  const x = (time) => Math.min(100, 100 + (100 * (time - state.now)) / SPARK_S);
  setAttribute(
    $(".line", tile),
    "d",
    linePath(points, x, (score) => 50 - 4.2 * score),
  );
  setText($(".trend", tile), state.live && room.reading ? trend(points) : "");
}

export function tilesView(choose, redraw) {
  const grid = $("#tiles");
  const search = $("#search");
  search.oninput = redraw;

  function create({ name }) {
    const tile = fromTemplate("tile");
    setText($(".name", tile), name);
    tile.title = name;
    tile.onclick = () => choose(name);
    return tile;
  }

  return (rooms, shown) => {
    const many = rooms.length > MANY_ROOMS;
    search.hidden = !many;
    grid.classList.toggle("many", many);
    // A search that was left behind must not hide an alert.
    const wanted = search.offsetParent ? search.value.trim().toLowerCase() : "";
    const found = rooms.filter(
      ({ name, rank }) => name.toLowerCase().includes(wanted) || rank.startsWith("calling"),
    );
    $("#no-match").hidden = found.length > 0 || !wanted;

    const fitting = Math.sqrt((found.length * innerWidth) / innerHeight / WALL_TILE_ASPECT);
    grid.style.setProperty("--wall-columns", Math.min(found.length, Math.ceil(fitting - 0.1)) || 1);

    syncList(
      grid,
      found,
      ({ name }) => name,
      create,
      (tile, room) => {
        setTone(tile, room.tone);
        tile.classList.toggle("loud", room.rank.startsWith("calling"));
        setAttribute(tile, "aria-pressed", room.name === shown);
        setText($(".level b", tile), room.word);
        setText($(".state", tile), room.detail);
        drawSpark(tile, room);
      },
    );
  };
}
