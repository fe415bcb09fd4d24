//! Imports in `src/` go one way: between folders, and between files.
//!
//! A name counts as an import of the file that defines it, through any re-exports. Declaring a module or re-exporting
//! a name is no import, and unit tests may import anything.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repo;

/// Each may import from those before it.
const ORDER: [&str; 15] = [
    "base",
    "model",
    "config",
    "input",
    "parse",
    "correlate",
    "verdict",
    "index",
    "report",
    "pipeline",
    "remote",
    "journal",
    "audit",
    "output",
    "cli",
];
/// Entry points and test code.
const OUTSIDE: [&str; 5] = ["lib", "main", "fuzzing", "testing", "tests"];

static COMMENT_OR_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r##"(?s)//[^\n]*|\br#".*?"#|\br"[^"]*"|"(\\.|[^"\\])*"|'(\\.|[^'\\])'"##).unwrap());
static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *(pub(?:\([^)]*\))? )?use ([^;]*);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[.:]?\w+(::\w+)*").unwrap());

/// By module path, such as `input::files::log`.
struct Tree(BTreeMap<String, Module>);
type Imports = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct Module {
    /// The path behind each name that a `use` binds.
    names: BTreeMap<String, String>,
    /// Paths before a `::*`.
    globs: Vec<String>,
    /// Paths that it imports privately, or that its code names.
    used: BTreeSet<String>,
    code: String,
}

impl Module {
    fn of(source: &str) -> Self {
        let source = COMMENT_OR_LITERAL.replace_all(source.split("#[cfg(test)]\nmod tests {").next().unwrap(), " ");
        let mut module = Self { code: USE.replace_all(&source, "").into_owned(), ..Self::default() };
        for found in USE.captures_iter(&source) {
            for leaf in leaves(&found[2]) {
                let (path, alias) = leaf.split_once(" as ").map_or((&*leaf, None), |(path, alias)| (path, Some(alias)));
                let path = path.trim_end_matches("::self");
                if found.get(1).is_none() {
                    module.used.insert(path.to_owned());
                }
                match path.strip_suffix("::*") {
                    Some(parent) => module.globs.push(parent.to_owned()),
                    None => _ = module.names.insert(alias.or(path.rsplit("::").next()).unwrap().into(), path.into()),
                }
            }
        }
        let paths = PATH.find_iter(&module.code).map(|path| path.as_str()).filter(|path| !path.starts_with(['.', ':']));
        module
            .used
            .extend(paths.filter(|path| path.contains("::") || module.names.contains_key(*path)).map(String::from));
        module
    }

    fn defines(&self, name: &str) -> bool {
        let kinds = ["struct", "enum", "trait", "type", "fn", "const", "static"];
        let words = Vec::from_iter(PATH.find_iter(&self.code).map(|word| word.as_str()));
        words.windows(2).any(|pair| pair[1] == name && kinds.contains(&pair[0]))
    }
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn leaves(tree: &str) -> Vec<String> {
    let (mut leaves, mut groups) = (Vec::new(), Vec::new());
    for piece in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (text, mark) = (piece[..piece.len() - 1].trim(), &piece[piece.len() - 1..]);
        if mark == "{" {
            groups.push(text.to_owned());
        } else if !text.is_empty() {
            leaves.push(groups.concat() + text);
        }
        if mark == "}" {
            groups.pop();
        }
    }
    leaves
}

impl Tree {
    fn of_source() -> Self {
        let files = WalkDir::new(repo("src")).into_iter().map(|entry| entry.unwrap().into_path());
        let modules = files.filter(|path| path.extension().is_some_and(|end| end == "rs")).map(|path| {
            let relative = path.strip_prefix(repo("src")).unwrap().with_extension("");
            let name = Vec::from_iter(relative.iter().map(|part| part.to_str().unwrap())).join("::");
            (name.trim_end_matches("::mod").to_owned(), std::fs::read_to_string(&path).unwrap().replace('\r', ""))
        });
        Self::of(modules.filter(|(name, _)| !name.split("::").any(|part| OUTSIDE.contains(&part))))
    }

    fn of(sources: impl Iterator<Item = (String, String)>) -> Self {
        Self(sources.map(|(name, source)| (name, Module::of(&source))).collect())
    }

    /// The module at which `path` ends, as written in `from`, and whether it names an item there and not the module.
    fn resolve(&self, from: &str, path: &str, depth: usize) -> Option<(String, bool)> {
        let mut at = from.to_owned();
        for (position, name) in path.split("::").enumerate().filter(|_| depth < 10) {
            let child = format!("{at}::{name}").trim_start_matches("::").to_owned();
            let is_last = position == path.matches("::").count();
            let bound = self.0.get(&at).and_then(|module| module.names.get(name));
            at = match name {
                "crate" => String::new(),
                "self" => at,
                "super" => at.rsplit_once("::").map_or("", |(parent, _)| parent).to_owned(),
                // A function may be re-exported under the name of its module.
                _ if self.0.contains_key(&child) && !(is_last && bound.is_some()) => child,
                _ => match bound
                    .map_or_else(|| self.by_glob(&at, name, depth), |path| self.resolve(&at, path, depth + 1))
                {
                    Some((module, false)) => module,
                    Some(item) => return Some(item),
                    None => return (position > 0 && bound.is_none() && !at.is_empty()).then_some((at, true)),
                },
            };
        }
        (depth < 10).then_some((at, false))
    }

    fn by_glob(&self, module: &str, name: &str, depth: usize) -> Option<(String, bool)> {
        let globs = self.0.get(module)?.globs.iter().filter(|_| depth < 3);
        let mut found = globs.filter_map(|glob| self.resolve(module, &format!("{glob}::{name}"), depth + 2));
        found.find(|(module, is_item)| *is_item && self.0[module].defines(name))
    }

    fn imports(&self) -> Imports {
        let of = |name: &String, module: &Module| {
            let items = module.used.iter().filter_map(|path| self.resolve(name, path, 0));
            items.filter(|(other, is_item)| *is_item && other != name).map(|(other, _)| other).collect()
        };
        self.0.iter().map(|(name, module)| (name.clone(), of(name, module))).collect()
    }
}

fn against_the_order(imports: &Imports) -> Vec<String> {
    let rank = |module: &str| {
        let folder = module.split("::").next().unwrap();
        ORDER.iter().position(|known| *known == folder).unwrap_or_else(|| panic!("give {folder} its place in ORDER"))
    };
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    pairs.filter(|(from, to)| rank(to) > rank(from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

/// The shortest circle through each module that is on one.
fn circles(imports: &Imports) -> BTreeSet<String> {
    let through = |start: &String| {
        let (mut ways, mut seen) = (std::collections::VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(mut way) = ways.pop_front() {
            let next = &imports[*way.last()?];
            if next.contains(start) {
                let first = (0..way.len()).min_by_key(|at| way[*at])?;
                way.rotate_left(first);
                return Some(Vec::from_iter(way.iter().chain([&way[0]]).map(|name| name.as_str())).join(" -> "));
            }
            ways.extend(next.iter().filter(|module| seen.insert(*module)).map(|module| [&way[..], &[module]].concat()));
        }
        None
    };
    imports.keys().filter_map(through).collect()
}

#[test]
fn a_folder_imports_only_from_those_before_it() {
    let wrong = against_the_order(&Tree::of_source().imports());
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&Tree::of_source().imports());
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn the_checks_see_through_re_exports_and_past_comments() {
    let sources = [
        (
            "base",
            "mod a; mod b; mod c;\npub use self::a::A;\npub use b::*;\n// crate::cli::run\nconst X: &str = \"crate::cli::run\";",
        ),
        ("base::a", "use super::{B as Other, X};\npub struct A(Other);"),
        ("base::b", "use crate::base;\npub struct B(base::A);"),
        ("base::c", "fn f() { crate::cli::run() }\n#[cfg(test)]\nmod tests {\nuse crate::model::M;\n}"),
        ("model", "use crate::base::{self, A};\npub struct M(A);"),
        ("cli", "pub fn run() {}"),
    ];
    let imports = Tree::of(sources.into_iter().map(|(name, source)| (name.into(), source.into()))).imports();
    assert_eq!(against_the_order(&imports), ["base::c -> cli"]);
    assert_eq!(Vec::from_iter(circles(&imports)), ["base::a -> base::b -> base::a"]);
}
