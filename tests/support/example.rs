//! Runs an example word for word: every `sh` block of its README, and then the last one again.
//! What it leaves in `out/` must equal its `expected.txt`; `UPDATE_EXAMPLES=1` rewrites that.

use std::fs;

use super::{Scratch, repository};

pub fn blocks<'m>(markdown: &'m str, language: &str) -> Vec<&'m str> {
    let start = format!("```{language}\n");
    markdown.split(&start).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

pub fn run(name: &str) {
    let scratch = Scratch::new();
    scratch.copy_in(&repository().join("examples"), ".");
    let _ = fs::remove_dir_all(scratch.path(&format!("{name}/out")));
    let readme = scratch.read(&format!("{name}/README.md"));
    let blocks = blocks(&readme, "sh");
    let expected = repository().join("examples").join(name).join("expected.txt");
    for blocks in [&blocks[..], &blocks[blocks.len() - 1..]] {
        scratch.shell(&format!("cd {name}\n{}", blocks.concat())).ok();
        let files = scratch
            .files(&format!("{name}/out"))
            .into_iter()
            .filter(|(path, _)| !path.starts_with('.'));
        let output: String = files
            .map(|(path, bytes)| format!("==> {path} <==\n{}", String::from_utf8(bytes).unwrap()))
            .collect();
        if std::env::var_os("UPDATE_EXAMPLES").is_some() {
            fs::write(&expected, &output).unwrap();
        }
        assert!(
            !output.is_empty() && output == fs::read_to_string(&expected).unwrap(),
            "examples/{name} gave:\n{output}"
        );
    }
}
