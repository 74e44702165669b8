// Clear surfaces in the 3D view: an EM map, what it leaves unexplained, and where an uncertain part may be.
import { chains, data, remembered } from "./data.js";
import { selection } from "./selection.js";

export const CLOUD_KEYS = ["density", "showMap", "showUnexplained", "contour"];
const xyz = ([x, y, z]) => ({ x, y, z });

/** For each voxel of a grid, the number of contours that it lies within. */
const reachedIn = remembered(({ reached }) =>
  Uint8Array.from(new TextEncoder().encode(reached), (code) => code - "0".charCodeAt(0)),
);

/** List the surfaces to draw, each with its `grid`, its `contour` from 1, its style and its `key`. */
export function shownClouds() {
  const densities = data.clouds
    .filter((_, k) => ["all", String(k)].includes(selection.density))
    .map((grid) => ({
      grid,
      contour: 1,
      color: chains.find((chain) => chain.name === grid.chain).colour,
      opacity: 0.6,
    }));
  const ofMap = (grid, key, opacity) => ({
    grid,
    contour: selection.contour,
    color: grid.colour,
    opacity,
    key,
  });
  return [
    selection.showUnexplained && ofMap(data.emMap.unexplained, "unexplained by model 1", 1),
    ...densities,
    selection.showMap && ofMap(data.emMap.map, `map, at ${levelOf(selection.contour)}`, 0.6),
  ].filter(Boolean);
}

/** Return a contour of the map in the units of its file, as text. */
export const levelOf = (contour) => data.emMap.levels[contour - 1];

/** Return the ends of each row of voxels within a surface, which show how far it reaches. */
export function cloudPoints({ grid, contour }) {
  const { size, origin, spacing } = grid;
  const [reached, points] = [reachedIn(grid), []];
  for (let start = 0; start < reached.length; start += size[2]) {
    const row = reached.subarray(start, start + size[2]);
    const isWithin = (count) => count >= contour;
    const across = [Math.floor(start / (size[1] * size[2])), (start / size[2]) % size[1]];
    for (const z of row.some(isWithin) ? [row.findIndex(isWithin), row.findLastIndex(isWithin)] : [])
      points.push(xyz([...across, z].map((index, axis) => origin[axis] + index * spacing)));
  }
  return points;
}

/** Draw a surface, and return its shapes. It has none if nothing reaches its contour. */
export function drawCloud(viewer, { grid, contour, color, opacity }) {
  if (!reachedIn(grid).some((count) => count >= contour)) return [];
  const volume = Object.assign(new $3Dmol.VolumeData("", "none"), {
    size: xyz(grid.size),
    origin: xyz(grid.origin),
    unit: xyz(Array(3).fill(grid.spacing)),
    data: reachedIn(grid),
  });
  return [viewer.addIsosurface(volume, { isoval: contour - 0.5, color, opacity, smoothness: 5 })];
}
