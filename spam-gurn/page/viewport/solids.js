// Shapes in space as lit solids. All those of one form are drawn in one call, so a crowd costs little.

import * as THREE from "three";
import { colour } from "../base/canvas.js";
import { along } from "./camera.js";
import { COLOURS, leaps, pairs } from "./shapes.js";

/** @import {Point, Shape} from "../base/protocol.js" */
/** @import {Camera} from "./camera.js" */

const UP = new THREE.Vector3(0, 1, 0);
const RING_SIDES = 48;
const MATERIAL = new THREE.MeshLambertMaterial();
const SHEET = new THREE.MeshLambertMaterial({ vertexColors: true, side: THREE.DoubleSide });

/** @type {(point: Point) => THREE.Vector3} */
export const vector = (point) => new THREE.Vector3(...point);

/** Copies of one geometry, which are given anew for each frame. */
class Instances {
  #group;
  #mesh;

  /**
   * @param {THREE.BufferGeometry} geometry
   * @param {THREE.Group} group
   */
  constructor(geometry, group) {
    this.#group = group;
    this.#mesh = this.#make(geometry, 64);
  }

  clear() {
    this.#mesh.count = 0;
  }

  /** @type {(matrix: THREE.Matrix4, shade: THREE.Color) => void} */
  add(matrix, shade) {
    if (this.#mesh.count === this.#mesh.instanceMatrix.count) this.#grow();
    const mesh = this.#mesh;
    mesh.setMatrixAt(mesh.count, matrix);
    mesh.setColorAt(mesh.count++, shade);
    for (const attribute of [mesh.instanceMatrix, mesh.instanceColor]) if (attribute) attribute.needsUpdate = true;
  }

  dispose() {
    this.#mesh.geometry.dispose();
    this.#mesh.dispose();
  }

  #grow() {
    const old = this.#mesh;
    this.#mesh = this.#make(old.geometry, 4 * old.count);
    this.#mesh.instanceMatrix.array.set(old.instanceMatrix.array);
    this.#mesh.instanceColor?.array.set(old.instanceColor?.array ?? []);
    this.#mesh.count = old.count;
    old.removeFromParent().dispose();
  }

  /** @type {(geometry: THREE.BufferGeometry, room: number) => THREE.InstancedMesh} */
  #make(geometry, room) {
    const mesh = new THREE.InstancedMesh(geometry, MATERIAL, room);
    mesh.setColorAt(0, new THREE.Color());
    this.#group.add(Object.assign(mesh, { count: 0, castShadow: true, frustumCulled: false }));
    return mesh;
  }
}

export class Solids {
  group = new THREE.Group();
  // Each has a radius and a height of 1. What is only a few pixels wide gets fewer faces.
  #forms = {
    ball: new Instances(new THREE.SphereGeometry(1, 24, 16), this.group),
    dot: new Instances(new THREE.OctahedronGeometry(1), this.group),
    bar: new Instances(new THREE.CylinderGeometry(1, 1, 1, 24), this.group),
    wire: new Instances(new THREE.CylinderGeometry(1, 1, 1, 5, 1, true), this.group),
    cone: new Instances(new THREE.ConeGeometry(1, 1, 12), this.group),
    box: new Instances(new THREE.BoxGeometry(1, 1, 1).translate(0.5, 0.5, 0.5), this.group),
  };
  #sheets = new THREE.Mesh(new THREE.BufferGeometry(), SHEET);
  #matrix = new THREE.Matrix4();
  #camera;

  /** @param {Camera} camera */
  constructor(camera) {
    this.#camera = camera;
    this.group.add(Object.assign(this.#sheets, { castShadow: true, frustumCulled: false }));
  }

  /** @param {Shape[]} shapes */
  show(shapes) {
    Object.values(this.#forms).forEach((form) => form.clear());
    const shaded = shapes.map((shape) => ({ shape, shade: new THREE.Color(colour(COLOURS[shape.colour] ?? "ink")) }));
    for (const { shape, shade } of shaded) if (shape.points.length > 0) this.#add(shape, shade);
    const corners = shaded.flatMap(({ shape, shade }) => (shape.kind === "Polygon" ? triangles(shape.points).map((at) => ({ at, shade })) : []));
    this.#sheets.geometry.dispose();
    this.#sheets.geometry = new THREE.BufferGeometry().setFromPoints(corners.map(({ at }) => at));
    this.#sheets.geometry.setAttribute("color", new THREE.Float32BufferAttribute(corners.flatMap(({ shade }) => shade.toArray()), 3));
    this.#sheets.geometry.computeVertexNormals();
  }

  dispose() {
    Object.values(this.#forms).forEach((form) => form.dispose());
    this.#sheets.geometry.dispose();
  }

  /** @type {(shape: Shape, shade: THREE.Color) => void} */
  #add({ kind, points, size, colour: name }, shade) {
    const [first] = points;
    switch (kind) {
      case "Points":
        return points.forEach((at) => this.#ball(at, 3 * this.#pixel(at), shade));
      case "Disc":
        return this.#ball(first, size, shade);
      case "Line":
        return points.slice(1).forEach((to, index) => this.#wire(points[index], to, name === "Grid" ? 1 : 2, shade));
      case "Ring":
        return this.#ring(first, size, shade);
      case "Arrow":
        return this.#arrow(first, points[1], shade);
      case "Cuboid":
        return this.#box(points, shade);
      case "Cylinder":
        return this.#stretch(this.#forms.bar, first, points[1], size, shade);
      case "Bone":
        return pairs(points).forEach((ends) => this.#bone(ends, Math.max(size, this.#pixel(ends[0])), shade));
      case "Trail":
        return this.#trail(points, shade);
    }
  }

  /** @type {(at: Point) => number} The length of a pixel there. */
  #pixel(at) {
    return 1 / this.#camera.toPixels(at)[3];
  }

  /** @type {(at: Point, radius: number, shade: THREE.Color) => void} */
  #ball(at, radius, shade) {
    const form = radius < 4 * this.#pixel(at) ? this.#forms.dot : this.#forms.ball;
    form.add(this.#matrix.makeScale(radius, radius, radius).setPosition(...at), shade);
  }

  /** @type {(form: Instances, from: Point, to: Point, radius: number, shade: THREE.Color) => void} */
  #stretch(form, from, to, radius, shade) {
    const way = vector(to).sub(vector(from));
    const size = new THREE.Vector3(radius, way.length(), radius);
    if (size.y === 0) return;
    const centre = vector(from).addScaledVector(way, 0.5);
    form.add(this.#matrix.compose(centre, new THREE.Quaternion().setFromUnitVectors(UP, way.normalize()), size), shade);
  }

  /** @type {(from: Point, to: Point, pixels: number, shade: THREE.Color) => void} */
  #wire(from, to, pixels, shade) {
    this.#stretch(this.#forms.wire, from, to, (pixels * (this.#pixel(from) + this.#pixel(to))) / 4, shade);
  }

  /** @type {(ends: [Point, Point], radius: number, shade: THREE.Color) => void} */
  #bone([from, to], radius, shade) {
    const isThin = radius < 2 * this.#pixel(from);
    this.#stretch(isThin ? this.#forms.wire : this.#forms.bar, from, to, radius, shade);
    if (!isThin) [from, to].forEach((end) => this.#ball(end, radius, shade));
  }

  /** @type {(from: Point, to: Point, shade: THREE.Color) => void} */
  #arrow(from, to, shade) {
    const [way, head] = [along(to, from, -1), 12 * this.#pixel(to)];
    const neck = along(to, way, -Math.min(1, head / Math.hypot(...way)));
    this.#wire(from, neck, 2, shade);
    this.#stretch(this.#forms.cone, neck, to, 0.4 * head, shade);
  }

  /** @type {(centre: Point, radius: number, shade: THREE.Color) => void} It faces the eye, as the outline of a ball does. */
  #ring(centre, radius, shade) {
    const [right, up] = this.#camera.axes;
    const at = (/** @type {number} */ side) => {
      const angle = (2 * Math.PI * side) / RING_SIDES;
      return along(along(centre, right, radius * Math.cos(angle)), up, radius * Math.sin(angle));
    };
    for (let side = 0; side < RING_SIDES; side++) this.#wire(at(side), at(side + 1), 2, shade);
  }

  /** @type {(corners: Point[], shade: THREE.Color) => void} Its corners count in binary, with x the lowest bit. */
  #box(corners, shade) {
    const [x, y, z] = [1, 2, 4].map((corner) => vector(along(corners[corner], corners[0], -1)));
    this.#forms.box.add(this.#matrix.makeBasis(x, y, z).setPosition(...corners[0]), shade);
  }

  /** @type {(points: Point[], shade: THREE.Color) => void} It fades towards its tail, and a leap is only a hair. */
  #trail(points, shade) {
    const [isLeap, background] = [leaps(points.map((point) => this.#camera.toPixels(point))), new THREE.Color(colour("panel"))];
    points.slice(1).forEach((to, index) => {
      const youth = (index + 1) / points.length;
      this.#wire(points[index], to, isLeap(index) ? 0.4 : 1.2 + 1.3 * youth, background.clone().lerp(shade, 0.12 + 0.78 * youth ** 1.3));
    });
  }
}

/** @type {(corners: Point[]) => THREE.Vector3[]} A polygon's triangles, three corners each. It may be concave. */
function triangles(corners) {
  const points = corners.map(vector);
  const normal = points.reduce((sum, point, index) => sum.add(point.clone().cross(points[(index + 1) % points.length])), new THREE.Vector3());
  const flat = new THREE.Quaternion().setFromUnitVectors(normal.normalize(), new THREE.Vector3(0, 0, 1));
  const outline = points.map((point) => new THREE.Vector2().copy(point.clone().applyQuaternion(flat)));
  return THREE.ShapeUtils.triangulateShape(outline, []).flat().map((index) => points[index]);
}
