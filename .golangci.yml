version: "2"
run:
  build-tags: [realmodel, python, browser]
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [depguard, errorlint, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      # It fails only if the scratch file is already gone.
      exclude-functions: [(*github.com/google/renameio/v2.PendingFile).Cleanup]
    # Imports point one way: cmd, pipeline, arena / match / web, redteam, then specgen / judges / contextpool, then internal.
    depguard:
      rules:
        pipeline:
          files: ["**/pipeline/**"]
          deny:
            - {pkg: specalign/internal/ui, desc: the pipeline reports through its Observer}
            - {pkg: github.com/urfave/cli, desc: flags belong to cmd}
        redteam:
          files: ["**/redteam/**"]
          deny:
            - {pkg: specalign/pipeline, desc: imports point away from cmd}
        leaves:
          files: ["**/specgen/**", "**/judges/**", "**/contextpool/**"]
          deny:
            - {pkg: specalign/pipeline, desc: imports point away from cmd}
            - {pkg: specalign/redteam, desc: imports point away from cmd}
            - {pkg: specalign/specgen$, desc: these three do not know each other}
            - {pkg: specalign/contextpool, desc: these three do not know each other}
            - {pkg: specalign/judges$, desc: "these three do not know each other; judges/check is shared"}
        no-plumbing:
          files: ["**/redteam/**", "**/specgen/**", "**/judges/**", "**/contextpool/**"]
          deny:
            - {pkg: specalign/internal/store, desc: only the pipeline stores}
            - {pkg: specalign/internal/folder, desc: only the pipeline writes files}
            - {pkg: specalign/internal/ui, desc: only cmd prints}
            - {pkg: specalign/internal/llm/openai, desc: models are reached through llm.Model}
        fronts:
          files: ["**/internal/arena/**", "**/internal/match/**", "**/internal/web/**"]
          deny:
            - {pkg: specalign/pipeline, desc: the pipeline sets these up}
            - {pkg: specalign/internal/ui, desc: only cmd prints}
        internal:
          files: ["**/internal/**", "!**/internal/arena/**", "!**/internal/match/**"]
          deny:
            - {pkg: specalign/pipeline, desc: internal is the bottom layer}
            - {pkg: specalign/redteam, desc: internal is the bottom layer}
            - {pkg: specalign/specgen, desc: internal is the bottom layer}
            - {pkg: specalign/judges, desc: internal is the bottom layer}
            - {pkg: specalign/contextpool, desc: internal is the bottom layer}
        record:
          files: ["**/internal/record/**"]
          deny:
            - {pkg: specalign/, desc: the nouns depend on nothing}
        sdk:
          files: ["$all", "!**/internal/llm/openai/**"]
          deny:
            - {pkg: github.com/sashabaranov/go-openai, desc: only the provider knows the client library}
