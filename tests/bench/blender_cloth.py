"""Run by Blender: its own cloth on the scene of examples/cloth-drape.yaml."""

import time

import bpy

bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.5, location=(0, 0, 0.5))
bpy.ops.object.modifier_add(type="COLLISION")
bpy.ops.mesh.primitive_plane_add(size=10)
bpy.ops.object.modifier_add(type="COLLISION")
bpy.ops.mesh.primitive_grid_add(x_subdivisions=99, y_subdivisions=99, size=1.98,
                                location=(0, 0, 1.2))
cloth = bpy.context.object.modifiers.new("cloth", "CLOTH")
cloth.settings.quality = 5
cloth.collision_settings.use_self_collision = True
cloth.collision_settings.self_distance_min = 0.005
bpy.context.scene.frame_set(1)
start = time.perf_counter()
for frame in range(2, 50):
    bpy.context.scene.frame_set(frame)
print(f"cloth seconds {time.perf_counter() - start:.1f}")
