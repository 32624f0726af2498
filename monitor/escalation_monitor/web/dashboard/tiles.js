// A tile for each room: its level, its trend and its microphone. A hub groups them by device.

import { linePath } from "./chart.js";
import { $, fromTemplate, setAttribute, setText, setTone, syncList } from "./dom.js";
import { redraw } from "./page.js";
import { nameParts, state } from "./state.js";
import { folded } from "./words.js";

export const SPARK_S = 90;
const MANY_ROOMS = 12;
const CROWD = 40;
const TREND_POINTS = 2;
const WALL_TILE_ASPECT = 1.7;
const UNANSWERED = "Not acknowledged"; // No device's name has a space.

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

function drawSpark(tile, { points: all, status, reading }) {
  const points = all.slice(-2 * SPARK_S).filter(([time]) => time > state.now - SPARK_S);
  const x = (time) => Math.min(100, 100 + (100 * (time - state.now)) / SPARK_S);
  const y = (score) => 50 - 4.2 * score;
  const known = Number.isFinite(status.threshold);
  setAttribute($(".line", tile), "d", linePath(points, x, y));
  setAttribute($(".threshold", tile), "d", known ? `M0 ${y(status.threshold)}h100` : "");
  setText($(".trend", tile), state.live && reading ? trend(points) : "");
}

const isUnanswered = ({ rank }) => ["calling", "missed"].includes(rank);

function groupOf(room) {
  const { device } = nameParts(room.name);
  return device && isUnanswered(room) ? UNANSWERED : device;
}

// "St. Anne's café" is found by "st annes", by "stannes" and by "cafe anne".
export function matches(name, search) {
  const { room, device } = nameParts(name);
  return search.split(/[\s/]+/).every((word) => folded(room + device).includes(folded(word)));
}

export function tilesView(choose) {
  const grid = $("#tiles");
  const search = $("#search");
  search.oninput = redraw;

  function createTile({ name }) {
    const tile = fromTemplate("tile");
    const { room, device } = nameParts(name);
    setText($(".name", tile), room);
    setText($(".device", tile), device);
    tile.onclick = () => choose(name);
    return tile;
  }

  function createGroup([title]) {
    const group = fromTemplate("group");
    setText($("h3", group), title);
    $("h3", group).hidden = !title;
    group.classList.toggle("mixed", title === UNANSWERED);
    return group;
  }

  return (rooms, chosen) => {
    const many = rooms.length > MANY_ROOMS;
    search.hidden = !many;
    grid.classList.toggle("many", many);
    grid.classList.toggle("crowd", rooms.length > CROWD);
    grid.classList.toggle("grouped", state.hello?.mode === "hub");
    const wanted = search.offsetParent ? search.value : "";
    // No search hides an alert, though those that are not calling come after what it finds.
    const leads = (room) => room.rank === "calling" || matches(room.name, wanted);
    const follows = (room) => ["missed", "answered"].includes(room.rank) && !leads(room);
    const found = [...rooms.filter(leads), ...rooms.filter(follows)];
    $("#no-match").hidden = found.length > 0 || !wanted;

    const fitting = Math.sqrt((found.length * innerWidth) / innerHeight / WALL_TILE_ASPECT);
    grid.style.setProperty("--wall-columns", Math.min(found.length, Math.ceil(fitting - 0.1)) || 1);

    function updateTile(tile, room) {
      setTone(tile, room.tone);
      tile.classList.toggle("loud", room.rank === "calling");
      tile.classList.toggle("missed", room.rank === "missed");
      setAttribute(tile, "aria-pressed", room.name === chosen);
      setText($(".level b", tile), room.word);
      setText($(".state", tile), room.detail);
      drawSpark(tile, room);
    }

    function updateGroup(group, [, members]) {
      group.style.setProperty("--rooms", members.length);
      syncList($("div", group), members, ({ name }) => name, createTile, updateTile);
    }

    syncList(grid, [...Map.groupBy(found, groupOf)], ([title]) => title, createGroup, updateGroup);
  };
}
