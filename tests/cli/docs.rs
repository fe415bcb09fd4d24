//! The manual shows what the binary really prints.

use crate::support::{Run, command, repo};

pub fn page(path: &str) -> String {
    std::fs::read_to_string(repo(path)).unwrap()
}

/// The contents of each fenced block in one language.
pub fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_readme_shows_the_real_output_of_its_command() {
    let readme = page("README.md");
    let typed = readme.lines().find_map(|line| line.strip_prefix("cargo run -q -- ")).unwrap();
    let run = Run::of(command(&repo("")).args(typed.split_whitespace().take_while(|word| *word != "#")));
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    assert!(blocks(&readme, "text")[0] == run.stdout, "put this in README.md:\n{}", run.stdout);
}
