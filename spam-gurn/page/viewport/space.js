// A picture in space, with depth, light and a floor. It is loaded only for a scene that has such a picture.

import * as THREE from "three";
import { colour } from "../base/canvas.js";
import { along } from "./camera.js";
import { Models } from "./models.js";
import { Solids, vector } from "./solids.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Picture} from "../base/protocol.js" */
/** @import {Camera} from "./camera.js" */

/** A picture with more shapes than this has no shadows. */
const MOST_SHADOWS = 100;
const GRID_LINES = 40;

/** A browser gives only a few WebGL contexts, so all pictures are drawn by one, and copied. It throws where there is none. */
const renderer = new THREE.WebGLRenderer({ antialias: true, alpha: true });
renderer.shadowMap.enabled = true;

/** Each is one cell long. Without a graphics card, a line that passes behind the eye would be lost in the fog as a whole. */
function gridLines() {
  const steps = Array.from({ length: GRID_LINES }, (_, index) => index - GRID_LINES / 2);
  const ends = steps.flatMap((x) => steps.flatMap((z) => [x, 0, z, x + 1, 0, z, x, 0, z, x, 0, z + 1]));
  return new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(ends, 3));
}

export class Space {
  #scene = new THREE.Scene();
  #eye = new THREE.PerspectiveCamera();
  #sun = new THREE.DirectionalLight(0xffffff, 1.5);
  #lamp = new THREE.DirectionalLight(0xffffff, 0.8);
  #grid = new THREE.LineSegments(gridLines(), new THREE.LineBasicMaterial());
  #floor = new THREE.Mesh(new THREE.PlaneGeometry(GRID_LINES, GRID_LINES).rotateX(-Math.PI / 2), new THREE.ShadowMaterial({ opacity: 0.2, depthWrite: false }));
  #camera;
  #solids;
  #models;

  /**
   * @param {Camera} camera
   * @param {() => void} redraw
   */
  constructor(camera, redraw) {
    this.#camera = camera;
    this.#solids = new Solids(camera);
    this.#models = new Models(redraw);
    this.#floor.receiveShadow = true;
    this.#sun.shadow.mapSize.set(1024, 1024);
    const lights = [new THREE.HemisphereLight(0xffffff, 0x555555, 1.3), this.#sun, this.#sun.target, this.#lamp, this.#lamp.target];
    this.#scene.add(...lights, this.#grid.add(this.#floor), this.#solids.group, this.#models.group);
  }

  /** @type {(context: Context, picture: Picture) => void} */
  draw(context, { shapes, view, floor }) {
    const { width, height, clientWidth, clientHeight } = context.canvas;
    this.#aim(clientWidth, clientHeight);
    this.#layFloor(floor ?? view[0][1]);
    this.#sun.castShadow = shapes.length <= MOST_SHADOWS;
    this.#solids.show(this.#models.show(shapes));
    if (renderer.domElement.width !== width || renderer.domElement.height !== height) renderer.setSize(width, height, false);
    renderer.render(this.#scene, this.#eye);
    context.drawImage(renderer.domElement, 0, 0, clientWidth, clientHeight);
  }

  dispose() {
    for (const part of [this.#solids, this.#models, this.#sun, this.#grid.geometry, this.#grid.material, this.#floor.geometry, this.#floor.material]) part.dispose();
  }

  /** @type {(width: number, height: number) => void} It sees just what the camera does, so that handles and labels fit. */
  #aim(width, height) {
    const [{ centre, distance, scale }, [right, up, back]] = [this.#camera.lens, this.#camera.axes];
    const fov = THREE.MathUtils.radToDeg(2 * Math.atan(height / 2 / scale / distance));
    Object.assign(this.#eye, { fov, aspect: width / height, near: distance / 50, far: distance * 50 }).updateProjectionMatrix();
    this.#eye.position.set(...along(centre, back, distance));
    this.#eye.quaternion.setFromRotationMatrix(new THREE.Matrix4().makeBasis(vector(right), vector(up), vector(back)));
    this.#lamp.position.set(...along(along(back, up, 0.6), right, -0.5));
    this.#sun.target.position.set(...centre);
    this.#sun.position.set(...along(centre, [0.2, 1, 0.3], distance));
    const reach = Math.max(width, height) / scale;
    Object.assign(this.#sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, near: 0, far: 3 * distance }).updateProjectionMatrix();
    this.#scene.fog = new THREE.Fog(colour("panel"), 1.3 * distance, 3 * distance);
  }

  /** @param {number} height Its lines stay where they are in the world, so that they show how a figure travels. */
  #layFloor(height) {
    const { centre, distance } = this.#camera.lens;
    const cell = 2 ** Math.round(Math.log2(distance / 9));
    this.#grid.position.set(Math.round(centre[0] / cell) * cell, height, Math.round(centre[2] / cell) * cell);
    this.#grid.scale.setScalar(cell);
    this.#grid.material.color.set(colour("line"));
  }
}
