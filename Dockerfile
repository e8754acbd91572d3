FROM rust:1.95-slim AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY benches benches
COPY docs/rules.md docs/
COPY src src
COPY tests tests
# Naming the target keeps the static flag away from build scripts and macros.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$target" \
    && cp "target/$target/release/gatefold" /gatefold

# Takes a static binary from dist/, and needs no base image.
FROM scratch AS prebuilt
COPY container/passwd container/group /etc/
COPY --chmod=1777 container/folders/ /
COPY dist/gatefold /gatefold
USER nobody
ENTRYPOINT ["/gatefold"]

FROM scratch
# kpt runs a function as the user nobody, by name.
COPY container/passwd container/group /etc/
# An empty /tmp, in which --base unpacks the earlier revision.
COPY --chmod=1777 container/folders/ /
COPY --from=build /gatefold /gatefold
USER nobody
ENTRYPOINT ["/gatefold"]
