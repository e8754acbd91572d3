#!/bin/sh
# Stands between kpt beta.56 and the function, which then sees the resource id under the name that
# later versions of kpt give it. It also keeps the function's stderr, which they store.
old=internal.config.k8s.io/kpt-resource-id
new=internal.config.kubernetes.io/kpt-resource-id
answer=$(sed "s#$old#$new#" | "$REAL_GATEFOLD" 2>"$STDERR_FILE")
code=$?
printf '%s\n' "$answer" | sed "s#$new#$old#"
exit "$code"
