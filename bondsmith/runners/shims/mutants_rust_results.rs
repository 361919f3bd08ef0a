// Makes results wrong. It follows mutants_rust.rs in its module, which also has `_IS_CONSTANT`.

pub(crate) use self::std::boxed::Box;
pub(crate) use self::std::option::Option::{self, None, Some};
pub(crate) use self::std::result::Result::Ok;
pub(crate) use self::std::{borrow, cell, collections, default, iter, marker, process, rc, sync, vec};
use self::std::clone::Clone;
use self::std::convert::{From, Into};
use self::std::iter::Iterator;
use self::std::marker::Sized;
use self::std::ops::FnOnce;
use self::std::string::{String, ToString};

pub(crate) const _RAN: usize = 0; // in `_WORDS`
const _ALTERED: usize = 1;
const _MAX_RESULTS: usize = 20_000; // in one test. An iterator that never ends would fill the memory.
const _WORD: &str = "wrong";

/// True, though the compiler does not know it, and so finds no code unreachable or unused.
pub(crate) fn _ran() -> bool {
    _say(_RAN);
    true
}

/// Runs a function's body, so that `return` and `?` leave only that.
pub(crate) fn _run<R, F: FnOnce() -> R>(body: F) -> R {
    body()
}

pub(crate) fn _may_alter() -> bool {
    std::thread_local!(static _RESULTS: cell::Cell<usize> = const { cell::Cell::new(0) });
    _RESULTS.with(|results| results.replace(results.get().saturating_add(1)) < _MAX_RESULTS)
}

pub(crate) fn _altered(how: &str) {
    if _is_first_on_this_thread(_ALTERED) {
        _write(_ALTERED, how);
    }
}

pub(crate) fn _from<A, T: From<A>>(value: A) -> T {
    T::from(value)
}

/// Adds the entries of one map to another.
pub(crate) fn _joined<T: iter::IntoIterator + iter::Extend<T::Item>>(map: &mut T, more: T) {
    map.extend(more)
}

pub(crate) fn _borrowed<T: ?Sized>(text: &str) -> &T
where
    str: std::convert::AsRef<T>,
{
    std::convert::AsRef::as_ref(text)
}

pub(crate) fn _leaked<'a, T>(value: T) -> &'a mut T {
    Box::leak(Box::new(value))
}

pub(crate) fn _copies<T>(list: &[T], copy: fn(&T) -> Option<Box<T>>) -> Option<vec::Vec<T>> {
    list.iter().map(|each| copy(each).map(|boxed| *boxed)).collect()
}

/// A value that is altered as a whole.
pub(crate) trait _Plain: Sized {
    fn _wrong(&self) -> Self;
    fn _shown(&self) -> String;
}

macro_rules! plain {
    ($($kind:ty),* => |$value:ident| $wrong:expr) => {$(
        impl _Plain for $kind {
            fn _wrong(&self) -> Self {
                let $value = self;
                $wrong
            }
            fn _shown(&self) -> String {
                std::format!("{:?}", self).chars().take(60).collect()
            }
        }
    )*};
}

plain!(u8, u16, u32, u64, u128, usize => |n| match _IS_CONSTANT {
    true => if *n == 7 { 8 } else { 7 },
    false => n.checked_add(1).unwrap_or_else(|| n - 1),
});
plain!(i8, i16, i32, i64, i128, isize => |n| {
    let sign = if *n < 0 { -1 } else { 1 };
    match _IS_CONSTANT {
        true => if *n == 7 { 8 } else { 7 },
        false => n.checked_add(sign).unwrap_or_else(|| n - sign),
    }
});
plain!(f32, f64 => |n| {
    let (sign, size) = if *n < 0.0 { (-1.0, -*n) } else { (1.0, *n) };
    if _IS_CONSTANT || !n.is_finite() { if *n == 7.0 { 8.0 } else { 7.0 } } else { sign * (size * 1.25 + 1.0) }
});
plain!(
    std::num::NonZeroU8, std::num::NonZeroU16, std::num::NonZeroU32, std::num::NonZeroU64, std::num::NonZeroUsize
    => |n| Self::new(n.get()._wrong()).unwrap_or(*n)
);
plain!(bool => |is| !*is);
plain!(char => |letter| if *letter == 'x' { 'y' } else { 'x' });
plain!(String => |text| if _IS_CONSTANT && text != _WORD { _WORD.to_string() } else { std::format!("{}x", text) });
plain!(&str => |text| Box::leak(text.to_string()._wrong().into_boxed_str()));
plain!(Box<str>, rc::Rc<str>, sync::Arc<str> => |text| text.to_string()._wrong().into());
plain!(std::ffi::OsString, std::path::PathBuf => |text| Self::from(text.to_string_lossy().to_string()._wrong()));
plain!(&std::ffi::OsStr => |text| Box::leak(text.to_os_string()._wrong().into_boxed_os_str()));
plain!(&std::path::Path => |path| Box::leak(path.to_path_buf()._wrong().into_boxed_path()));
plain!(std::time::Duration => |time| Self::new(time.as_secs()._wrong(), time.subsec_nanos()));
plain!(std::time::SystemTime, std::time::Instant => |time| {
    time.checked_add(std::time::Duration::from_secs(90_000)).unwrap_or(*time)
});
plain!(std::cmp::Ordering => |order| match (*order, _IS_CONSTANT) {
    (Self::Equal, true) => Self::Less,
    (Self::Equal, false) => Self::Greater,
    (other, _) => other.reverse(),
});

impl<T: _Plain> _Plain for std::ops::Range<T> {
    fn _wrong(&self) -> Self {
        self.start._wrong()..self.end._wrong()
    }
    fn _shown(&self) -> String {
        std::format!("{}..{}", self.start._shown(), self.end._shown())
    }
}

macro_rules! set {
    ($kind:ident: $($bound:path),*) => {
        impl<T: _Plain $(+ $bound)*> _Plain for collections::$kind<T> {
            fn _wrong(&self) -> Self {
                self.iter().map(T::_wrong).collect()
            }
            fn _shown(&self) -> String {
                std::format!("{{{}}}", self.iter().take(3).map(T::_shown).collect::<vec::Vec<_>>().join(", "))
            }
        }
    };
}
set!(BTreeSet: std::cmp::Ord);
set!(HashSet: std::cmp::Eq, std::hash::Hash);

/// Stands for a type. Its methods are those of `_Any` wherever the type lacks a trait, so that each call compiles.
pub(crate) struct _Type<T: ?Sized>(_Any<T>);
pub(crate) struct _Any<T: ?Sized>(marker::PhantomData<T>);

pub(crate) fn _type<T: ?Sized>(_: &T) -> _Type<T> {
    _Type(_Any(marker::PhantomData))
}

impl<T: ?Sized> std::ops::Deref for _Type<T> {
    type Target = _Any<T>;
    fn deref(&self) -> &_Any<T> {
        &self.0
    }
}

impl<T: _Plain> _Type<T> {
    pub(crate) fn _alter(&self, value: &mut T) {
        let old = std::mem::replace(value, value._wrong());
        if old._shown() != value._shown() || old._shown().len() >= 60 {
            _altered(&std::format!("{} in place of {}", value._shown(), old._shown()));
        }
    }
}

impl<T: Clone> _Type<T> {
    pub(crate) fn _copy(&self, value: &T) -> Option<Box<T>> {
        Some(Box::new(value.clone()))
    }
}

impl<T: ?Sized> _Any<T> {
    pub(crate) fn _alter(&self, _: &mut T) {}

    pub(crate) fn _copy(&self, _: &T) -> Option<Box<T>> {
        None
    }
}
