//! The real git applies what `render --diff` prints.

use crate::support::Scratch;
use crate::support::manifests::*;

#[test]
fn applying_the_diff_gives_what_render_writes() {
    let scratch = Scratch::with(&[
        ("p/a b.yaml", &policy()),
        ("p/run.sh", "true\n"),
        ("p/old", "a\rb\n"),
        ("p/empty", ""),
    ]);
    let noise = (0..3000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8);
    scratch.write("p/logo.png", Vec::from_iter(noise));
    let utf16 = format!("\u{feff}{}", constraint("Labels", "wide"));
    scratch.write("p/wide.yaml", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)));
    let listing = "find . -printf '%p %m %l\\n' -type f -exec cksum {} + | sort";
    let same = |a: &str, b: &str| {
        let [a, b] =
            [a, b].map(|folder| scratch.shell(&format!("cd {folder}; {listing}")).ok().stdout);
        assert_eq!(a, b);
    };
    for change in [
        "chmod +x p/run.sh 'p/a b.yaml'; ln -s run.sh p/link",
        "chmod -x p/run.sh; echo more >> p/logo.png; rm p/old p/link; echo file > p/link",
    ] {
        let both = "gatefold render p -o patched --diff | git apply; gatefold render p -o written";
        scratch.shell(&format!("umask 022; {change}; {both}")).ok();
        same("patched", "written");
    }
    scratch
        .shell("umask 022; cp -a p q; gatefold render p --diff | git apply; gatefold render q")
        .ok();
    same("p", "q");
}
