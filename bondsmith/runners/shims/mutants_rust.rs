// Says the words of a rewritten file. It goes into a module at that file's end, which also has `_WORDS`.
// It compiles in every edition and under `no_std`. No lint reports a name that begins with `_` as unused.

#[doc(hidden)] // with any attribute, no lint asks for a `use` in its place
extern crate std;

// Under names of their own, since a lint objects to importing what the prelude has, and there may be no prelude.
use self::std::option::Option::{self as _Option, None as _None};
use self::std::string::String as _String;

const _HITS: _Option<&str> = std::option_env!("BONDSMITH_HITS"); // for a process whose environment a test has cleared

/// Says a word, with the test program and its thread, which the harness names after the test.
pub(crate) fn _say(word: usize) {
    if _is_first_on_this_thread(word) {
        let program = std::env::current_exe().unwrap_or_default();
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        _write(word, &std::format!("{} {}", name, std::thread::current().name().unwrap_or("")));
    }
}

pub(crate) fn _crash() {
    _say(0);
    std::assert!(_WORDS.is_empty(), "this function was made to panic");
}

/// It allocates nothing, since the function that asks may be the allocator.
fn _is_first_on_this_thread(word: usize) -> bool {
    std::thread_local!(static _SAID: std::cell::RefCell<[bool; _WORDS.len()]> = const {
        std::cell::RefCell::new([false; _WORDS.len()])
    });
    _SAID.try_with(|said| !std::mem::replace(&mut said.borrow_mut()[word], true)).unwrap_or(false)
}

fn _write(word: usize, detail: &str) {
    static _LINES: std::sync::Mutex<_Option<std::collections::BTreeSet<_String>>> = std::sync::Mutex::new(_None);
    std::thread_local!(static _IS_WRITING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let line = std::format!("{}\t{}\n", _WORDS[word], detail.replace(char::is_control, " "));
    // A probe in the allocator comes here again while the lock is held.
    let is_inner = _IS_WRITING.with(|flag| flag.replace(true));
    let is_new = is_inner
        || _LINES.lock().map_or(true, |mut lines| {
            lines.get_or_insert_with(std::collections::BTreeSet::new).insert(std::format!("{}", line))
        });
    _IS_WRITING.with(|flag| flag.set(is_inner));
    let path = std::env::var("BONDSMITH_HITS").unwrap_or_else(|_| std::format!("{}", _HITS.unwrap_or("")));
    if is_new {
        let file = std::fs::OpenOptions::new().append(true).create(true).open(path);
        let _written = file.and_then(|mut file| std::io::Write::write_all(&mut file, line.as_bytes()));
    }
}
