// Localization densities in the 3D view: where an uncertain part may be, in model 1's frame.
import { chains, data } from "./data.js";
import { selection } from "./selection.js";

const xyz = ([x, y, z]) => ({ x, y, z });

const cloudColour = (cloud) => chains.find((chain) => chain.name === cloud.chain).colour;

/** `selection.density` is "", "all", or an index. */
export const shownClouds = () =>
  data.clouds.filter((_, k) => ["all", String(k)].includes(selection.density));

/** Return the positions of the voxels within a density's contour. */
export function cloudPoints({ size, origin, spacing, inside }) {
  const points = [];
  for (let k = inside.indexOf("1"); k >= 0; k = inside.indexOf("1", k + 1)) {
    const voxel = [
      Math.floor(k / (size[1] * size[2])),
      Math.floor(k / size[2]) % size[1],
      k % size[2],
    ];
    points.push(xyz(voxel.map((index, axis) => origin[axis] + index * spacing)));
  }
  return points;
}

/** Draw a density as a clear surface, and return its shape. */
export function drawCloud(viewer, cloud) {
  const volume = Object.assign(new $3Dmol.VolumeData("", "none"), {
    size: xyz(cloud.size),
    origin: xyz(cloud.origin),
    unit: xyz(Array(3).fill(cloud.spacing)),
    data: Float32Array.from(cloud.inside),
  });
  return viewer.addIsosurface(volume, {
    isoval: 0.5,
    color: cloudColour(cloud),
    opacity: 0.6,
    smoothness: 5,
  });
}
