// The meshes of glTF files, with their joints where the run has them.

import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { vector } from "./solids.js";

/** @import {Point, Shape} from "../base/protocol.js" */

export class Models {
  group = new THREE.Group();
  /** @type {Map<string, THREE.Object3D | "loading" | "failed">} By a model's id. */
  #originals = new Map();
  /** @type {Map<string, {root: THREE.Object3D, joints: (THREE.Object3D | undefined)[]}[]>} Likewise, one for each figure. */
  #copies = new Map();
  #onLoad;

  /** @param {() => void} onLoad */
  constructor(onLoad) {
    this.#onLoad = onLoad;
  }

  /**
   * @param {Shape[]} shapes
   * @returns {Shape[]} The shapes that are left to draw. A model that is not there, or not yet, becomes dots at its joints.
   */
  show(shapes) {
    for (const copy of this.group.children) copy.visible = false;
    return shapes.flatMap((shape) => {
      if (!shape.model) return [shape];
      const copy = this.#freeCopy(shape.model.id, shape.model.nodes);
      if (!copy) return [{ ...shape, kind: "Points", points: shape.points.filter((_, index) => index > 3 && index % 4 === 3) }];
      copy.root.visible = true;
      place(copy.root.matrix, shape.points.slice(0, 4));
      copy.joints.forEach((joint, index) => joint && place(joint.matrixWorld, shape.points.slice(4 * index + 4, 4 * index + 8)));
      copy.root.updateMatrixWorld(true);
      return [];
    });
  }

  dispose() {
    this.group.traverse((object) => {
      if (object instanceof THREE.SkinnedMesh) object.skeleton.dispose();
      if (object instanceof THREE.Mesh) [object.geometry, object.material, object.material.map].forEach((part) => part?.dispose());
    });
  }

  /**
   * @param {string} id
   * @param {number[]} nodes By joint, the index of its node.
   */
  #freeCopy(id, nodes) {
    const original = this.#originals.get(id);
    if (!original) void this.#load(id);
    if (!(original instanceof THREE.Object3D)) return null;
    const copies = this.#copies.get(id) ?? [];
    const free = copies.find(({ root }) => !root.visible);
    if (free) return free;
    const [root, byNode] = [Object.assign(clone(original), { matrixAutoUpdate: false }), new Map()];
    root.traverse((object) => byNode.set(object.userData.node, Object.assign(object, { castShadow: true, frustumCulled: false })));
    const copy = { root, joints: nodes.map((node) => byNode.get(node)) };
    for (const joint of copy.joints) if (joint) joint.matrixWorldAutoUpdate = false;
    this.#copies.set(id, [...copies, copy]);
    this.group.add(root);
    return copy;
  }

  /** @param {string} id */
  async #load(id) {
    this.#originals.set(id, "loading");
    const address = (/** @type {string} */ uri) => (/^(blob|data):/.test(uri) ? uri : `models/${id}/~${encodeURIComponent(uri)}`);
    try {
      const bytes = await (await fetch(address(""))).arrayBuffer();
      const { scene, parser } = await new GLTFLoader(new THREE.LoadingManager().setURLModifier(address)).parseAsync(bytes, "");
      scene.traverse((object) => (object.userData = { node: parser.associations.get(object)?.nodes }));
      this.#originals.set(id, scene);
    } catch {
      this.#originals.set(id, "failed");
    }
    this.#onLoad();
  }
}

/** @type {(matrix: THREE.Matrix4, frame: Point[]) => void} From three axes and an origin. */
function place(matrix, [x, y, z, origin]) {
  matrix.makeBasis(vector(x), vector(y), vector(z)).setPosition(...origin);
}
