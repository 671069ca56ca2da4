# Argo CD actions for ImportBatch and ConversionRun. They need none of Lua's optional libraries.
discovery.lua: |
  local status = obj.status or {}
  local actions = {
    rerun = {displayName = "Rerun"},
    suspend = {displayName = "Suspend", disabled = obj.spec.suspend == true},
    resume = {displayName = "Resume", disabled = obj.spec.suspend ~= true},
  }
  if obj.kind == "ConversionRun" then
    actions.approve = {displayName = "Approve", disabled = true}
    for _, step in ipairs(status.steps or {}) do
      if step.phase == "AwaitingApproval" and status.observedGeneration == obj.metadata.generation then
        actions.approve = {displayName = "Approve " .. step.name}
        break
      end
    end
  end
  return actions
definitions:
  - name: approve
    action.lua: |
      -- It approves one step, the first that waits, which is the one that the menu names.
      local key = "longshore.dev/approvals"
      local status = obj.status or {}
      for _, step in ipairs(status.steps or {}) do
        if step.phase == "AwaitingApproval" and status.observedGeneration == obj.metadata.generation then
          obj.metadata.annotations = obj.metadata.annotations or {}
          local given = obj.metadata.annotations[key]
          obj.metadata.annotations[key] = given and (given .. "," .. step.token) or step.token
          return obj
        end
      end
      error("no step waits for approval")
  - name: rerun
    action.lua: |
      local os = require("os")
      obj.metadata.annotations = obj.metadata.annotations or {}
      -- The version tells two requests of one second apart.
      obj.metadata.annotations["longshore.dev/rerun"] = os.date("!%Y-%m-%dT%H:%M:%SZ") .. "-" .. obj.metadata.resourceVersion
      return obj
  - name: suspend
    action.lua: |
      obj.spec.suspend = true
      return obj
  - name: resume
    action.lua: |
      obj.spec.suspend = nil
      return obj
