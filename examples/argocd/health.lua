-- The health of a ConstraintTemplate or a constraint. Argo CD passes the live object as `obj`.
local is_constraint = obj.kind ~= nil and obj.kind ~= "ConstraintTemplate"
local status = obj.status or {}
local pods = status.byPod or {}
local lagging = nil

-- Argo CD has no string library unless `useOpenLibs` is set. Without it, every error counts.
local function says(problem, words)
  return string ~= nil and string.find(problem.message or "", words, 1, true) ~= nil
end

-- Several pods write the same objects; the losers report a conflict and try again.
local function passes(problem)
  return problem.code ~= "ingest_error"
    and (says(problem, "already exists")
      or says(problem, "the object has been modified")
      or says(problem, "could not find annotation to wait"))
end

if obj.metadata.deletionTimestamp ~= nil then
  return { status = "Progressing", message = "it is being deleted" }
end

for _, pod in ipairs(pods) do
  local uid = pod.templateUID or pod.constraintUID
  -- An error about an older version may be just what this version fixes.
  local is_current = pod.observedGeneration == obj.metadata.generation
    and (uid == nil or uid == obj.metadata.uid)
  local is_done = is_current and (pod.enforced or not is_constraint)
  for _, problem in ipairs(is_current and pod.errors or {}) do
    -- Gatekeeper complains of a binding also where its webhook enforces the constraint.
    if not (is_constraint and says(problem, "ValidatingAdmissionPolicy")) then
      if not passes(problem) then
        return { status = "Degraded", message = problem.message }
      end
      is_done = false
    end
  end
  if not is_done then
    lagging = pod.id or "a pod"
  end
end

if lagging ~= nil then
  return { status = "Progressing", message = lagging .. " has not ingested this version" }
end
if is_constraint and #pods == 0 then
  return { status = "Progressing", message = "no Gatekeeper pod has reported on it" }
end
if not is_constraint and (status.created ~= true or #pods == 0) then
  return { status = "Progressing", message = "Gatekeeper has not created the CRD" }
end
return { status = "Healthy", message = "every Gatekeeper pod has this version" }
