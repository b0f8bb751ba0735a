"""Rebuild Gymnasium's v4 models so that they move as they did under MuJoCo 2.0.

The study's datasets were recorded on that simulator. On any other, a discriminator can tell them
from every policy by the physics alone.
"""

import functools
from importlib import resources
from xml.etree import ElementTree

import mujoco
import numpy as np


@functools.cache
def build_model(model_file: str, torso_mass: float = 1) -> mujoco.MjModel:
    """Return the old simulator's version of one of Gymnasium's model files. Do not modify it.

    `torso_mass` multiplies the torso's mass and inertia.
    """
    path = resources.files("gymnasium") / "envs" / "mujoco" / "assets" / model_file
    root = ElementTree.fromstring(path.read_bytes())
    compiler = root.findall("compiler")[0]
    # MuJoCo warns of `settotalmass`, and it would act on the new inertias, so we rescale here.
    total_mass = compiler.attrib.pop("settotalmass", None)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    modern = spec.compile()

    inertias = {body.id: _body_inertia(modern, body) for body in spec.bodies[1:]}
    scale = float(total_mass) / sum(mass for mass, _, _ in inertias.values()) if total_mass else 1
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    for body in spec.bodies[1:]:
        mass, centre, tensor = inertias[body.id]
        factor = scale * (torso_mass if body.name == "torso" else 1)
        body.explicitinertial = True
        body.mass = factor * mass
        body.ipos = centre
        body.fullinertia = factor * tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    # A contact's margin was the larger of its two geoms' margins, and is now their sum.
    for geom in spec.geoms:
        geom.margin /= 2
    return spec.compile()


def _body_inertia(
    model: mujoco.MjModel, body: mujoco.MjsBody
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return a body's mass, its centre of mass, and its inertia tensor about that centre."""
    parts = [_geom_inertia(model, geom) for geom in body.geoms]
    total = sum(mass for mass, _, _ in parts)
    centre = np.sum([mass * position for mass, position, _ in parts], axis=0) / total
    tensor = np.zeros((3, 3))
    for mass, position, inertia in parts:
        arm = position - centre
        tensor += inertia + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return total, centre, tensor


def _geom_inertia(
    model: mujoco.MjModel, geom: mujoco.MjsGeom
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the same three for a sphere or a capsule, in its body's frame."""
    radius, half_shaft, _ = model.geom_size[geom.id]
    if geom.type == mujoco.mjtGeom.mjGEOM_SPHERE:
        mass = geom.density * 4 / 3 * np.pi * radius**3
        axial = transverse = 0.4 * mass * radius**2
    else:
        # MuJoCo 2.0 took a capsule for a cylinder one radius longer than its shaft.
        length = 2 * half_shaft + radius
        mass = geom.density * np.pi * radius**2 * length
        axial = mass * radius**2 / 2
        transverse = mass * (3 * radius**2 + length**2) / 12
    rotation = np.zeros((3, 3))
    mujoco.mju_quat2Mat(rotation.reshape(9), model.geom_quat[geom.id])
    tensor = rotation @ np.diag([transverse, transverse, axial]) @ rotation.T
    return mass, model.geom_pos[geom.id], tensor
