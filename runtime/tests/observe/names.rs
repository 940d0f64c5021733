//! Names with control characters, in every message that shows them.

use std::{fmt::Display, path::Path};

use deepmap::{
    Config, Device, HostAddress, Mirror, Parts, Root, Site, Tolerance,
    describe::{Link, Members, Role, Type},
};

use crate::harness::*;

/// It would start a forged line, clear the screen in two ways, and turn the text around.
const ODD: &str = "é\ndeepmap: \u{1b}[2J\u{9b}2J\u{202e}";
const SHOWN: &str = r"é\ndeepmap: \u{1b}[2J\u{9b}2J\u{202e}";

/// A pointer to one number, and a word that the description leaves out.
type Holder = [usize; 2];

static HOLDER: Type = Type::described(ODD, size_of::<Holder>(), align_of::<Holder>(), describe, 0);
static REFUSING: Type = Type::described(ODD, 8, 8, |_, _, members| members.fail(0, ODD), 0);

unsafe fn describe(_: usize, element: *const u8, members: &mut Members<'_>) {
    // SAFETY: the engine passes a live `Holder`.
    let link = Link::pointer(HostAddress(unsafe { *element.cast() }), 1, f64::device_type());
    members.member(ODD, 0..8, Role::Normal, |members| members.link(0, link));
}

#[track_caller]
fn assert_escaped(message: impl Display, names: usize) {
    let message = message.to_string();
    assert_eq!(message.matches(SHOWN).count(), names, "{message:?}");
    assert!(message.replace(SHOWN, "").chars().all(|rest| rest == '\n' || matches!(rest, ' '..='~')), "{message:?}");
}

#[test]
fn errors_findings_and_reports_escape_them_and_paths_keep_them() {
    let (device, mut value) = (checked(), [1.0]);
    let holder: Holder = [value.as_mut_ptr().addr(), 0];
    let (call, address) = (device.call().named(ODD).at(Site { file: ODD, line: 1 }), HostAddress::of(&holder));
    let root = Root::new(address, 1, &HOLDER);
    // SAFETY: both outlive the mapping, and the download fails before it writes the holder.
    unsafe {
        let refused = call.copyin(Root::new(address, 1, &REFUSING)).unwrap_err();
        assert_escaped(refused.kind(), 1);
        assert_escaped(refused, 4);
        call.copyin(root).unwrap();
        assert_escaped(device.dump().unwrap(), 2);

        value.as_mut_ptr().write(2.0);
        call.check(&[root], &Parts::all()).unwrap();
        let finding = device.findings().unwrap().remove(0);
        assert_eq!(finding.path, format!("{ODD}.{ODD}"));
        assert_escaped(finding, 6);
        assert_escaped(call.compare(root, Tolerance::default()).unwrap(), 4);

        kernel(&device, &holder, 1, &[7]);
        let changed = call.update_self(&[root], &Parts::all()).unwrap_err();
        assert_escaped(changed.kind(), 1);
        assert_escaped(changed, 4);
        call.delete(root).unwrap();
    }
}

#[test]
fn the_error_of_a_trace_escapes_its_file() {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::from_environment().unwrap());
    config.trace = Some(folder.path().join(Path::new(ODD).join("trace.json")));
    assert_escaped(Device::isolated(&config).unwrap_err(), 1);
}

#[test]
fn each_event_is_one_line_on_stderr() {
    let output = in_a_process(&[("DEEPMAP_LOG", "1"), ("DEEPMAP_CHECK", "1")], || {
        let mut u = Device::open().unwrap().copyin(ramp(2)).unwrap();
        u.set_name(ODD);
        u.update_device().unwrap();
        u[1] = 9.0;
        (0..2).for_each(|_| _ = u.deviceptr());
        std::mem::forget(u);
    });
    let text = String::from_utf8(output.stderr).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.contains("2J")).collect();
    let expected = [("] update_device(", 1), ("was not sent", 3), ("is still mapped", 2), ("2 times in all", 2)];
    assert_eq!(lines.len(), expected.len(), "{text:?}");
    for (line, (words, names)) in lines.into_iter().zip(expected) {
        assert_mentions(line, &[words]);
        assert_escaped(line, names);
    }
}
