"""Tests the bridges' core against a real server, and the Maya and Houdini parts against mocks.

The mocks show that the bridges are consistent, not that those programs accept them.
"""

import importlib
import math
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose

import spindrift
from servers import ROOT, hashes_by_command
from spindrift.bridge import Element, Playback, Shot, Space, motion

CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
TRIANGLES = np.concatenate([QUADS[:, :3], QUADS[:, [0, 2, 3]]])


def make_matrix(at=(0, 0, 0), size=1.0, angles=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = motion._rotation(np.radians(angles)) * size, at
    return matrix


def box(name, role, *matrices, **values):
    element = Element(name, role, values)
    for matrix in matrices:
        element.sample(matrix, CUBE, TRIANGLES)
    return element


def shot_in_centimetres(*elements, frames=12):
    return Shot(Space(True, 0.01), 24, 1, frames, 0.04, elements=list(elements))


class WithFolder(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)


class Core(WithFolder):
    def test_things_fall_down_the_hosts_own_axis_in_its_own_units(self):
        shot = shot_in_centimetres(
            box("water", "liquid", make_matrix((0, 0, 500), 10)),
            box("sand", "grains", make_matrix((100, 0, 500), 10)),
            box("crate", "body", make_matrix((200, 0, 500), 10, (10, 20, 30)), velocity=(0, 1, 0)),
            box("jelly", "body", make_matrix((300, 0, 500), -10), stiffness=1e5),
            box("bag", "cloth", make_matrix((400, 0, 500), 10)),
        )
        results = Playback.start(shot).at(12, exact=True)
        time = 11 / 24
        self.assertEqual(
            [each.kind for each in results.values()], ["mesh", "points", "body", "mesh", "mesh"]
        )
        for place, (name, each) in enumerate(results.items()):
            y_speed = 100 * (name == "crate")
            # Grains drift apart, so their bounds say little.
            bounds = [each.positions.min(axis=0), each.positions.max(axis=0)]
            assert_allclose(
                np.mean(each.positions if name == "sand" else bounds, axis=0),
                [100 * place, y_speed * time, 500 - 981 / 2 * time**2],
                atol=3,
                err_msg=name,
            )
            assert_allclose(
                each.velocities.mean(axis=0), [0, y_speed, -981 * time], atol=25, err_msg=name
            )
        crate = results["crate"].positions
        assert_allclose(
            crate - crate.mean(axis=0), shot.elements[2].world() - [200, 0, 500], atol=0.01
        )
        self.assertAlmostEqual(results["sand"].radius, 2)

    def test_a_rotating_collider_gets_keys_and_a_swelling_one_gets_meshes(self):
        rng = np.random.default_rng(1)
        for axis in (*np.eye(3), *rng.normal(size=(20, 3))):
            axis = axis / np.linalg.norm(axis)
            skew = np.cross(np.eye(3), axis)
            rotations = [
                np.eye(3) + math.sin(a) * skew + (1 - math.cos(a)) * skew @ skew
                for a in np.radians(np.arange(0, 725, 5))
            ]
            transform, is_accurate = motion.transform_of(
                [t * 2 for t in rotations], [axis] * len(rotations), 1
            )
            for key, rotation in zip(transform["keys"], rotations):
                assert_allclose(motion._rotation(np.radians(key["rotate"])), rotation, atol=1e-6)
            self.assertTrue(is_accurate or np.abs(axis).max() < 1)
        scene = shot_in_centimetres(
            box("water", "liquid", make_matrix()),
            box("turns", "collider", make_matrix(), make_matrix(angles=(0, 0, 20))),
            box("swells", "collider", make_matrix(), make_matrix(size=2)),
        ).scene()
        turns, swells = scene.keys["colliders"]
        self.assertEqual(list(turns["shape"]), ["box"])
        assert_allclose(turns["transform"]["keys"][1]["rotate"], [0, 20, 0], atol=1e-6)
        self.assertIsInstance(swells["shape"]["mesh"], spindrift.Mesh)

    def test_a_nozzle_points_down_and_a_field_blows_up(self):
        tap, wind = Element("tap", "emitter", {"emits": "grains"}), Element("wind", "field")
        tap.sample(make_matrix((0, 0, 100), 3))
        wind.sample(make_matrix(angles=(0, 90, 0)))
        shot = shot_in_centimetres(tap, wind, frames=3)
        shot.gravity = [0, 0, 0]
        velocities = Playback.start(shot).at(3, exact=True)["tap"].velocities
        assert_allclose(velocities[:, 2], -100, atol=5)
        self.assertGreater(velocities[:, 0].mean(), 1)

    def test_a_bake_is_kept_reopened_and_never_overwritten(self):
        shot = shot_in_centimetres(box("water", "liquid", make_matrix(size=10)), frames=3)
        first = Playback.start(shot, self.folder)
        first.wait()
        self.assertFalse(Playback.start(shot, self.folder, address="127.0.0.1:1").is_running)
        shot.spacing = 0.05
        Playback.start(shot, self.folder).wait()
        self.assertEqual(len(list(self.folder.iterdir())), 2)
        again = Playback.open(first.folder.path)
        assert_allclose(
            again.at(99, exact=True)["water"].positions, first.at(3, exact=False)["water"].positions
        )
        (first.folder.path / "frame.0002.npz").write_bytes(b"PK")
        with self.assertRaisesRegex(spindrift.BadInput, "frame.0002.npz is damaged"):
            again.at(2, exact=True)

    def test_a_bake_of_version_1_opens(self):
        results = Playback.open(ROOT / "tests/fixtures/version-1/bake").at(1, exact=True)
        self.assertEqual((results["sand"].kind, results["sand"].ids.tolist()), ("points", [0]))
        assert_allclose(results["sand"].positions, [[0, 0, 50]], atol=1)

    def test_a_preview_does_not_block_and_can_be_cancelled(self):
        shot = shot_in_centimetres(
            box("water", "liquid", make_matrix(size=10)),
            box("tank", "collider", make_matrix(size=20), container=True),
            frames=100000,
        )
        playback = Playback.start(shot)
        self.assertEqual(playback.at(5000, exact=False), {})
        playback.at(2, exact=True)
        self.assertIn("water", playback.at(5000, exact=False))
        playback.cancel()
        with self.assertRaisesRegex(
            spindrift.BadInput, r"frame 5000 is not there. Stopped after \d+ of"
        ):
            playback.at(5000, exact=True)

    def test_a_hosts_values_are_checked(self):
        self.assertIs(Element("tank", "collider", {"container": 1}).values["container"], True)
        with self.assertRaisesRegex(spindrift.BadInput, '"Volume" as its source'):
            Element("tap", "emitter", {"source": "Volume"})

    def test_the_servers_refusal_reaches_the_host(self):
        speck = box("speck", "liquid", make_matrix(size=0.1))
        playback = Playback.start(shot_in_centimetres(speck))
        with self.assertRaisesRegex(spindrift.Error, "speck.*too small"):
            playback.wait()


def load_with(module, mocks):
    with mock.patch.dict(sys.modules, mocks):
        return importlib.import_module(module)


class Houdini(WithFolder):
    def test_the_sop_bakes_cooks_and_exports(self):
        hou = mock.MagicMock(
            **{
                "fps.return_value": 24,
                "frame.return_value": 6.0,
                "scaleToMKS.return_value": 1,
                "isUIAvailable.return_value": False,
            }
        )
        houdini = load_with("spindrift.hosts.houdini", {"hou": hou})

        def prim(values, corners):
            points = [mock.Mock(**{"number.return_value": int(n)}) for n in corners[::-1]]
            return mock.Mock(attribValue=values.get, points=lambda: points)

        unset = {"emits": mock.Mock(defaultValue=str), "viscosity": mock.Mock(defaultValue=float)}

        def geometry_at(frame):
            points = np.concatenate(
                [CUBE * 0.1 + [0, 0.2, 0], CUBE * [1, 0.1, 1] + [0, 0.05 * (frame - 1), 0]]
            )
            return mock.Mock(
                findPrimAttrib={"name": True, "role": True, **unset}.get,
                intrinsicValue=lambda _: 16,
                pointFloatAttribValuesAsString=lambda _: points.astype(np.float32).tobytes(),
                prims=lambda: [
                    prim({"name": "water", "role": "liquid", "emits": "", "viscosity": 0.0}, q)
                    for q in QUADS
                ]
                + [
                    prim({"name": "lift", "role": "collider", "emits": "", "viscosity": 5.0}, q + 8)
                    for q in QUADS
                ],
            )

        parms = {
            "spacing": 0.04,
            "smoothing": 1.0,
            "bakes": str(self.folder / "bakes"),
            "farm": str(self.folder / "farm"),
            "server": "",
        }
        node = mock.MagicMock(
            evalParm=parms.get, **{"evalParmTuple.return_value": (1, 6), "name.return_value": "sop"}
        )
        node.inputs.return_value = [mock.Mock(geometryAtFrame=geometry_at)]
        houdini.create(mock.MagicMock())
        houdini.bake(node)
        houdini.cook(node)
        points = np.array(node.geometry().createPoints.call_args[0][0])
        faces = points[np.array(node.geometry().createPolygons.call_args[0][0])]
        self.assertGreater(points[:, 1].min(), 0.32)
        self.assertLess(np.linalg.det(faces).sum(), 0)
        self.assertEqual(
            [it.values["viscosity"] for it in houdini.shot_of(node).elements], [0.001, 5]
        )
        houdini.export(node)
        self.assertEqual(len(hashes_by_command(self.folder / "farm/scene.json")), 6)


class Maya(WithFolder):
    def test_the_node_gives_the_particles_of_the_shapes_emitters_and_fields(self):
        plugs = {
            "solver.spacing": 0.02,
            "solver.material": 0,
            "solver.server": "",
            "solver.baked": None,
            "jet.emitterType": 0,
            "jet.rate": 240,
            "jet.speed": 100,
            "jet.spread": 0,
            "jet.directionX": 1,
            "jet.directionY": 0,
            "jet.directionZ": 0,
            "fall.magnitude": 9.8,
            "fall.directionX": 0,
            "fall.directionY": -1,
            "fall.directionZ": 0,
        }
        links = {
            "solver.outParticles": ["shape"],
            "shape.newParticles": ["jet"],
            "shape.inputForce": ["fall"],
            "solver.colliders": ["floor"],
        }
        matrices = {
            "jet": make_matrix((0, 10, 0)),
            "fall": make_matrix(),
            "floor": make_matrix((0, -500, 0), 500),
        }
        maya = mock.MagicMock()
        maya.mel.eval.return_value = 24.0
        maya.cmds.configure_mock(
            getAttr=plugs.__getitem__,
            listConnections=lambda plug, **_: links.get(plug),
            nodeType={"fall": "gravityField", "shape": "nParticle"}.get,
            upAxis=lambda **_: "y",
            attributeQuery=lambda *_, **__: False,
            currentUnit=lambda **_: "cm",
            playbackOptions=lambda **flags: 1.0 if "minTime" in flags else 12.0,
            xform=lambda node, **_: (CUBE if "vtx" in node else matrices[node].T).ravel().tolist(),
            polyInfo=lambda *_, **__: [f"FACE 0: {' '.join(map(str, quad))} \n" for quad in QUADS],
            ls=lambda *_, **__: ["uuid"],
            createNode=lambda _: "solver",
        )
        om = maya.api.OpenMaya
        om.configure_mock(
            MPxNode=mock.MagicMock, MVector=list, MVectorArray=list, MDoubleArray=list
        )
        om.MFnDependencyNode().uuid().asString.return_value = "uuid"
        om.MDistance.uiToInternal.return_value = 1.0
        shutil.copy(
            ROOT / "client/python/spindrift/hosts/maya/plug_in/spindrift_solver.py", self.folder
        )
        with mock.patch.object(sys, "path", [str(self.folder), *sys.path]):
            plug_in = load_with("spindrift_solver", {"maya": maya, "maya.api": maya.api})
        bridge = plug_in.bridge
        plug_in._declare.__globals__[
            "Solver"
        ].addAttribute = plug_in.Solver.attributeAffects = mock.Mock()
        plug_in._declare()
        bridge.bake(bridge.create("shape", ["floor"]), str(self.folder / "bakes"))

        block, plug = mock.MagicMock(), mock.Mock()
        block.inputValue().asTime().asUnits.return_value = 12.0
        plug.attribute.return_value = plug_in.Solver.attributes["outParticles"]
        plug_in.Solver.compute(mock.Mock(), plug, block)
        positions = np.array(om.MFnArrayAttrsData().vectorArray().copy.call_args_list[0][0][0])
        self.assertAlmostEqual(len(positions), 110, delta=1)
        # Positions are in centimetres. The oldest particles have flown 13.6 along x, and slid
        # another 1.1 on the floor.
        self.assertAlmostEqual(positions[:, 0].max(), 14.7, delta=0.3)
        self.assertAlmostEqual(positions[:, 1].min(), 1, delta=0.1)
        bridge.export("solver", str(self.folder / "farm"))
        self.assertEqual(len(hashes_by_command(self.folder / "farm/scene.json")), 12)


if __name__ == "__main__":
    unittest.main()
