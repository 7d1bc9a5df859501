"""The roles and settings that an artist gives an object. Each host builds its UI from these."""
from __future__ import annotations

from dataclasses import dataclass
from typing import Union

Value = Union[bool, float, str, "tuple[float, float, float]"]

ROLES = {
    "liquid": "Filled with liquid at the start",
    "grains": "Filled with sand at the start",
    "cloth": "Its surface is cloth",
    "body": "A rigid body, or a soft one if it has a stiffness",
    "emitter": "Emits liquid, grains or plain particles",
    "collider": "Stands in their way, or holds them; it may move and deform",
    "field": "Pushes them",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value
    roles: tuple[str, ...]
    description: str
    choices: tuple[str, ...] = ()
    is_signed: bool = False

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").title()


_MATERIAL_ROLES = ("liquid", "grains", "cloth", "body", "emitter")

# Values are in SI units whatever the host's own, and along the host's axes.
PARAMETERS = (
    Parameter("emits", "liquid", ("emitter",), "The material", ("liquid", "grains", "particles")),
    Parameter(
        "into",
        "",
        ("emitter",),
        "The tagged object that its particles join; by default,"
        " the first of that material, or else one of its own",
    ),
    Parameter(
        "source",
        "nozzle",
        ("emitter",),
        "A nozzle points down the object's own up axis",
        ("nozzle", "point", "surface", "volume"),
    ),
    Parameter("radius", 0.05, ("emitter",), "Of a nozzle, in metres"),
    Parameter("rate", 1000.0, ("emitter",), "Particles a second, except from a nozzle"),
    Parameter("speed", 1.0, ("emitter",), "In metres a second"),
    Parameter("lifetime", 0.0, ("emitter",), "In seconds; zero is for ever"),
    Parameter(
        "kind",
        "uniform",
        ("field",),
        "Uniform and air blow along the object's own up axis," " and a vortex turns about it",
        ("uniform", "radial", "vortex", "air", "drag", "turbulence"),
    ),
    Parameter(
        "magnitude", 1.0, ("field",), "In m/s²; for air its speed, and for drag 1/s", is_signed=True
    ),
    Parameter("attenuation", 0.0, ("field",), "How fast it fades with distance, in 1/m"),
    Parameter("container", False, ("collider",), "Keeps things in, not out"),
    Parameter(
        "density",
        0.0,
        _MATERIAL_ROLES,
        "In kg/m³, or kg/m² for cloth; zero is the material's usual",
    ),
    Parameter("viscosity", 0.001, ("liquid", "emitter"), "In Pa·s: 0.001 for water, 10 for honey"),
    Parameter("surface_tension", 0.0, ("liquid", "emitter"), "In N/m: 0.07 for water"),
    Parameter("stiffness", 0.0, ("body",), "Young's modulus, in Pa; zero is rigid"),
    Parameter("friction", 0.5, ("grains", "cloth", "body", "emitter", "collider"), "Coulomb's"),
    Parameter("restitution", 0.0, ("body", "collider"), "How well things bounce, from 0 to 1"),
    Parameter(
        "velocity",
        (0.0, 0.0, 0.0),
        _MATERIAL_ROLES,
        "At the start, in metres a second",
        is_signed=True,
    ),
    Parameter(
        "extra",
        "",
        tuple(ROLES),
        "Further scene keys as JSON, with y up, such as" ' {"cloth": {"bending": 0.001}}',
    ),
)
