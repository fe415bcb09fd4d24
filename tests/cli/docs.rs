//! The manual shows what the binary really prints.

use crate::parsers::embedded;
use crate::support::{Folder, Run, command, repo};

fn page(path: &str) -> String {
    std::fs::read_to_string(repo(path)).unwrap()
}

/// The contents of each fenced block in one language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_readme_shows_the_real_output_of_its_commands() {
    let readme = page("README.md");
    let commands: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("cargo run -q -- ")).collect();
    assert!(!commands.is_empty());
    for (index, typed) in commands.into_iter().enumerate() {
        let run = Run::of(command(&repo("")).args(typed.split_whitespace().take_while(|word| *word != "#")));
        assert_eq!((run.code, run.stderr.as_str()), (0, ""));
        let answer = run.stdout.rsplit("--\n").next().unwrap();
        assert!(blocks(&readme, "text")[index] == answer, "put this in README.md:\n{answer}");
    }
}

#[test]
fn the_guide_to_parser_files_works_as_written() {
    let guide = page("docs/parsers.md");
    let folder =
        Folder::new().with("yard.log", blocks(&guide, "text")[0]).with("parsers/yard.toml", blocks(&guide, "toml")[0]);
    let folder =
        folder.with("jobs.json", blocks(&guide, "json")[0]).with("parsers/jobs.toml", blocks(&guide, "toml")[1]);
    let consoles = blocks(&guide, "console");
    assert!(!consoles.is_empty());
    for step in consoles.iter().flat_map(|console| console.split("$ triage ").skip(1)) {
        let (typed, shown) = step.split_once('\n').unwrap();
        let printed = folder.triage(&typed.split(' ').collect::<Vec<_>>()).stdout;
        let agrees = shown.strip_suffix("...\n").map_or(printed == shown, |opening| printed.starts_with(opening));
        assert!(agrees, "triage {typed} prints:\n{printed}");
    }
}

#[test]
fn the_list_of_layouts_matches_the_parser_files() {
    let row = |(name, text): &(String, String)| {
        let file: toml::Table = text.parse().unwrap();
        let field = |key| file.get(key).map_or("", |value| value.as_str().unwrap());
        let timers = file.get("timers").into_iter().flat_map(|timers| timers.as_array().unwrap());
        let timers: Vec<_> = timers.map(|timer| timer["after"].as_str().unwrap()).collect();
        format!("| [{name}](../parsers/{name}.toml) | {} | {} | {} |", field("about"), field("hop"), timers.join(", "))
    };
    let rows: Vec<_> = embedded().iter().map(row).collect();
    let page = page("docs/layouts.md");
    let listed: Vec<_> = page.lines().filter(|line| line.contains("](../parsers/")).collect();
    assert!(listed == rows, "put these rows in docs/layouts.md:\n{}", rows.join("\n"));
}

#[test]
fn the_rules_name_every_code() {
    let (rules, schema) = (page("docs/rules.md"), Folder::new().triage(&["schema"]).json());
    for term in ["Class", "Effect", "Step", "Assumption", "FindingCode"] {
        let term = &schema["$defs"][term];
        let choices = term["oneOf"].as_array().map_or(std::slice::from_ref(term), Vec::as_slice);
        for choice in choices {
            for code in choice["enum"].as_array().map_or(std::slice::from_ref(&choice["const"]), Vec::as_slice) {
                assert!(rules.contains(&format!("`{}`", code.as_str().unwrap())), "docs/rules.md lacks {code}");
            }
        }
    }
}

#[test]
fn the_architecture_names_every_module_and_no_other() {
    let page = page("docs/architecture.md");
    for entry in repo("src").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(page.contains(&format!("`src/{name}")), "docs/architecture.md lacks src/{name}");
    }
    for path in page.split('`').filter(|span| span.starts_with("src/") || span.starts_with("tests/")) {
        assert!(repo(path).exists(), "docs/architecture.md names {path}");
    }
}

#[test]
fn the_guide_to_an_incident_works_as_written() {
    let files = ["export.csv", "logs/agent.log", "logs/server.log"].map(|name| format!("examples/outage/{name}"));
    let folder = files.iter().fold(Folder::new(), |folder, path| folder.with(path, page(path)));
    let guide = page("docs/incident.md");
    let commands: Vec<_> = blocks(&guide, "sh").into_iter().flat_map(str::lines).collect();
    for typed in &commands {
        let run = folder.triage(&typed.split_whitespace().skip(1).collect::<Vec<_>>());
        assert_eq!(run.code, 0, "{typed}: {}", run.stderr);
    }
    assert!(folder.read("work.csv").contains("reverse,issue_refund,RMA-4122"));
    assert!(folder.read("review.html").contains("RMA-4122"));
}
