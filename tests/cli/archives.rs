//! Archives and workbooks, and the limits that hold inside them.

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::incident::{CLIENT, SERVER, expected, gaps, verdicts};
use crate::input::{HEALTHY, gzip};
use crate::support::Folder;

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let method = if bytes.len() < 4096 { zip::CompressionMethod::Deflated } else { zip::CompressionMethod::Stored };
        archive.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Each sheet is given as the XML of its rows. Style 1 is a date and time.
fn workbook(sheets: &[(&str, &str)], texts: &str) -> Vec<u8> {
    let each = |entry: &dyn Fn(&str) -> String| sheets.iter().map(|(name, _)| entry(name)).collect::<String>();
    let link = |id: &str, kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationship Id="{id}" Type="{kind}" Target="{target}"/>"#)
    };
    let names = each(&|name| format!(r#"<sheet name="{name}" r:id="{name}"/>"#));
    let links = each(&|name| link(name, "worksheet", &format!("worksheets/{name}.xml")));
    let styles = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#;
    let mut parts = Vec::from(
        [
            ("[Content_Types].xml", "<Types/>".to_owned()),
            (
                "_rels/.rels",
                format!("<Relationships>{}</Relationships>", link("book", "officeDocument", "xl/workbook.xml")),
            ),
            ("xl/workbook.xml", format!("<workbook><sheets>{names}</sheets></workbook>")),
            ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
            ("xl/styles.xml", styles.to_owned()),
            ("xl/sharedStrings.xml", texts.to_owned()),
        ]
        .map(|(path, xml)| (path.to_owned(), xml)),
    );
    for (name, rows) in sheets {
        parts.push((
            format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    zip(&Vec::from_iter(parts.iter().map(|(path, xml)| (path.as_str(), xml.as_bytes()))))
}

fn text_cells(texts: &[&str]) -> String {
    texts.iter().map(|text| format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>"#)).collect()
}

fn names(report: &Value) -> Vec<&str> {
    report["files"].as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect()
}

#[test]
fn an_archive_reads_like_the_folder_that_it_holds() {
    let (older, current) = SERVER.split_at(SERVER.find("2026-03-23T09:00:38").unwrap());
    let older = gzip(older);
    let files: [(&str, &[u8]); 5] = [
        ("./logs/agent.log", CLIENT.as_bytes()),
        ("logs/moves.log", current.as_bytes()),
        ("logs/moves.log.1.gz", &older),
        ("logs/.DS_Store", &[1; 64]),
        ("__MACOSX/logs/moves.log", &[1; 64]),
    ];
    for archive in [zip(&files), tar(&files), gzip(tar(&files)), gzip(zip(&files))] {
        let folder = Folder::new().with("sent", &archive);
        for (name, report) in
            [("sent", folder.report(&["sent"])), ("stdin", folder.piped(archive, &["-", "--format", "json"]).json())]
        {
            assert_eq!((verdicts(&report), gaps(&report).len()), (expected(), 0));
            let wanted = ["agent.log", "moves.log.1.gz", "moves.log"].map(|file| format!("{name}/logs/{file}"));
            assert_eq!(names(&report), wanted);
        }
    }
}

#[test]
fn a_workbook_holds_records_and_logs() {
    let header = text_cells(&["Booking ID", "Our Ref", "Status", "Created", "Amount"]);
    let row = text_cells(&["VAN-55120", "MOVE-7301", "confirmed"])
        + r#"<c s="1"><v>46104.37543981481</v></c><c><v>80.30000000000001</v></c>"#;
    let title = r#"<c r="A1" t="s"><v>0</v></c>"#;
    let records = format!(r#"<row r="1">{title}</row><row r="3">{header}</row><row r="4">{row}</row>"#);
    let log: String = CLIENT.lines().map(|line| format!("<row>{}</row>", text_cells(&[line]))).collect();
    let book = workbook(&[("Bookings", &records), ("Agent", &log)], "<sst><si><t>Vans, March</t></si></sst>");
    let folder = Folder::new().with("all.xlsx", book);
    let report = folder.report(&["all.xlsx", "--ref", "MOVE-7301"]);
    assert_eq!(verdicts(&report)[0], expected()[0]);
    let timeline = report["actions"][0]["timeline"].as_array().unwrap();
    let landed = timeline.iter().find(|entry| entry["receipt"] == "VAN-55120").unwrap();
    assert_eq!((&landed["file"], &landed["line"]), (&"all.xlsx/Bookings".into(), &4.into()));
    let text = landed.to_string();
    assert!(text.contains("2026-03-23 09:00:38") && text.contains("80.3\\\""), "{text}");
}

#[test]
fn what_an_archive_cannot_give_is_named_and_the_rest_is_read() {
    let healthy = ("a.log", HEALTHY.as_bytes());
    let nested = (0..5).fold(b"tick".to_vec(), |bytes, _| zip(&[("in", &bytes)]));
    let megabyte = zstd::encode_all(&vec![b'\n'; 1 << 20][..], 1).unwrap();
    // Neither is over the limit alone.
    let half = megabyte.repeat(150);
    let cut = tar(&[healthy, ("b.log", &b"tick\n".repeat(1000))])[..3000].to_vec();
    let far_cell = workbook(&[("S", r#"<row r="9999999"><c r="A9999999"><v>1</v></c></row>"#)], "<sst></sst>");
    let many_texts = workbook(&[("S", "")], r#"<sst uniqueCount="99999999999999"></sst>"#);
    for (archive, cause) in [
        (zip(&[healthy, ("core", &[1; 64])]), "sent/core:1: this is binary data"),
        (zip(&[healthy, ("in", &nested)]), "compressed more than 4 times"),
        (zip(&[healthy, ("none.zip", &zip(&[]))]), "holds no log files"),
        (zip(&[healthy, ("b.log", &vec![b'a'; 17 << 20])]), "sent/b.log:1: this line is over 16 MiB"),
        (tar(&[healthy, ("b.zst", &half), ("c.zst", &half)]), "decompresses to over 256 MiB"),
        (tar(&[vec![healthy], vec![(".b", &b""[..]); 10_000]].concat()), "over 10000 files"),
        (cut, "cut short or damaged"),
        (zip(&[healthy, ("a.xlsx", &far_cell)]), "row 9999999"),
        (zip(&[healthy, ("a.xlsx", &many_texts)]), "save the sheet as CSV"),
        (zip(&[healthy, ("a.docx", &zip(&[("[Content_Types].xml", b"<Types/>")]))]), "no readable .xlsx"),
    ] {
        let run = Folder::new().with("sent", archive).triage(&["sent", "--exit-code", "--format", "json"]);
        run.fails(3, cause);
        assert_eq!(run.json()["summary"]["healthy"], 1, "{cause}");
    }
}

#[test]
fn a_name_in_an_archive_is_only_text() {
    let folder =
        Folder::new().with("in/sent", zip(&[("../../out\u{1b}[2J.log", CLIENT.as_bytes()), ("\u{1b}[2J", &[1; 64])]));
    let run = folder.triage(&["in/sent", "--ref", "MOVE-7301"]);
    assert!(!run.says("book_van").stdout.contains('\u{1b}') && !run.stderr.contains('\u{1b}'), "{run:?}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
