-- The health of a ConstraintTemplate. Argo CD passes the live object as `obj`.
local status = obj.status or {}
local pods = status.byPod or {}
local lagging = nil

for _, pod in ipairs(pods) do
  if pod.observedGeneration ~= obj.metadata.generation then
    -- An error about an older version may be just what this version mends.
    lagging = pod.id or "a pod"
  elseif pod.errors ~= nil and #pod.errors > 0 then
    return { status = "Degraded", message = pod.errors[1].message }
  end
end

if lagging ~= nil then
  return { status = "Progressing", message = lagging .. " has not taken in this version" }
end
if status.created ~= true or #pods == 0 then
  return { status = "Progressing", message = "Gatekeeper has not created the CRD" }
end
return { status = "Healthy", message = "every Gatekeeper pod has this version" }
