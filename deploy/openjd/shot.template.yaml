# An Open Job Description template. One task simulates, and then many tasks mesh the liquid's
# surface. Workers need `spindrift` and `spindrift-server` on PATH, and the Output folder must be on
# storage that they all share.
specificationVersion: jobtemplate-2023-09
name: "{{Param.Name}}"
parameterDefinitions:
  - {name: Name, type: STRING, default: Spindrift shot}
  - name: Folder
    description: The scene and the files that it names, such as a bridge's export.
    type: PATH
    objectType: DIRECTORY
    dataFlow: IN
  - {name: Scene, description: Within that folder., type: STRING, default: scene.json}
  - {name: Output, type: PATH, objectType: DIRECTORY, dataFlow: OUT}
  - {name: First, type: INT, default: 1}
  - {name: Last, type: INT, default: 48}
  - {name: FramesPerTask, type: INT, default: 10, minValue: 1}
  - {name: SurfaceFormat, type: STRING, default: bgeo, allowedValues: [bgeo, obj, ply, usda, usdc, vtp]}
steps:
  - name: Simulate
    hostRequirements:
      attributes: [{name: attr.worker.os.family, anyOf: [linux]}]
    script:
      actions:
        onRun:
          command: spindrift
          args:
            - run
            - "{{Param.Folder}}/{{Param.Scene}}"
            - "--frames={{Param.First}}-{{Param.Last}}"
            - "--out={{Param.Output}}/particles/frame.####.ply"
            - "--checkpoint={{Param.Output}}/checkpoint"
            - --progress=openjd
          # The notification is a SIGTERM, on which `spindrift run` saves a checkpoint. A retry
          # resumes from that checkpoint.
          cancelation: {mode: NOTIFY_THEN_TERMINATE, notifyPeriodInSeconds: 120}
  - name: Mesh
    dependencies: [{dependsOn: Simulate}]
    hostRequirements:
      attributes: [{name: attr.worker.os.family, anyOf: [linux]}]
    parameterSpace:
      taskParameterDefinitions:
        - {name: From, type: INT, range: "{{Param.First}}-{{Param.Last}}:{{Param.FramesPerTask}}"}
    script:
      actions:
        onRun:
          command: bash
          args:
            - "{{Task.File.Mesh}}"
            - "{{Task.Param.From}}"
            - "{{Param.FramesPerTask}}"
            - "{{Param.Last}}"
            - "{{Param.Output}}"
            - "{{Param.SurfaceFormat}}"
      embeddedFiles:
        - name: Mesh
          type: TEXT
          data: |
            from=$1 to=$(($1 + $2 - 1 < $3 ? $1 + $2 - 1 : $3))
            exec spindrift mesh "$4/particles/frame.####.ply" --frames="$from-$to" \
              --out="$4/surface/mesh.####.$5" --progress=openjd
