//! The functions that take the place of NVTX's. Their pointers are null or what NVTX asks for, and handles are ours.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::attributes::{Extended, Message, Narrow, Wide};
use super::names::{self, Handle, Subject};
use super::ranges::{Ticket, UNRECORDED};
use crate::system::contained;
use crate::target::Target;
use crate::thread::{self, Thread};

/// None is the default domain.
type Domain = Option<&'static Handle>;
/// What NVTX answers when there is no range.
const NO_DEPTH: c_int = -1;

type Function = *const ();
pub type GetExportTable = unsafe extern "C" fn(u32) -> *const c_void;

#[repr(C)]
struct Callbacks {
    size: usize,
    get_module: Option<unsafe extern "C" fn(u32, *mut *const *mut Function, *mut u32) -> c_int>,
}

/// Puts our functions into the tables of one library's copy of NVTX. Those that are left out do nothing.
///
/// # Safety
/// `get_table` is what NVTX passed to `InitializeInjectionNvtx2`.
pub unsafe fn install(get_table: GetExportTable) -> Option<()> {
    let core: &[(usize, Function)] = &[
        (1, default_mark::<Extended> as _),
        (2, default_mark::<Narrow> as _),
        (3, default_mark::<Wide> as _),
        (4, default_start::<Extended> as _),
        (5, default_start::<Narrow> as _),
        (6, default_start::<Wide> as _),
        (7, default_end as _),
        (8, default_push::<Extended> as _),
        (9, default_push::<Narrow> as _),
        (10, default_push::<Wide> as _),
        (11, default_pop as _),
        (12, default_name_category::<Narrow> as _),
        (13, default_name_category::<Wide> as _),
        (14, name_thread::<Narrow> as _),
        (15, name_thread::<Wide> as _),
    ];
    let domains: &[(usize, Function)] = &[
        (1, mark::<Extended> as _),
        (2, start::<Extended> as _),
        (3, end as _),
        (4, push::<Extended> as _),
        (5, pop as _),
        (8, name_category::<Narrow> as _),
        (9, name_category::<Wide> as _),
        (10, register::<Narrow> as _),
        (11, register::<Wide> as _),
        (12, create_domain::<Narrow> as _),
        (13, create_domain::<Wide> as _),
    ];
    // SAFETY: table 1 begins with its size, and each entry of a module's is null or the address of a function pointer.
    unsafe {
        let callbacks = get_table(1).cast::<Callbacks>().as_ref().filter(|it| it.size >= size_of::<Callbacks>())?;
        for (module, functions) in [(1, core), (5, domains)] {
            let (mut table, mut count) = (null_mut::<*mut Function>().cast_const(), 0);
            if callbacks.get_module?(module, &mut table, &mut count) == 0 || table.is_null() {
                continue;
            }
            for &(index, function) in functions.iter().filter(|(index, _)| *index < count as usize) {
                table.add(index).read().as_mut().into_iter().for_each(|slot| *slot = function);
            }
        }
    }
    Some(())
}

#[inline(always)]
fn on_thread<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    contained(None, || thread::with(work))
}

/// Asked outside of `on_thread`, since finding a recorder uses the thread.
#[inline(always)]
fn listener() -> Option<&'static Target> {
    contained(None, Target::get).filter(|target| target.is_on())
}

#[inline(always)]
fn key(domain: Domain) -> usize {
    domain.map_or(0, |handle| std::ptr::from_ref(handle).addr())
}

#[inline(always)]
fn name_of(domain: Domain) -> &'static [u8] {
    domain.map_or(&[], |handle| handle.0)
}

#[inline(always)]
fn begin(thread: &mut Thread, target: &'static Target, is_mark: bool, domain: Domain, message: impl Message) -> Ticket {
    let mut spare = String::new();
    // SAFETY: it is the program's argument, and is copied at once.
    thread.begin(target, is_mark, unsafe { message.attributes(&mut spare) }, name_of(domain))
}

fn with_text<T>(message: impl Message, work: impl FnOnce(&[u8]) -> T) -> Option<T> {
    // SAFETY: it is the program's argument, and is copied at once.
    contained(None, || Some(work(&unsafe { message.text() })))
}

extern "C" fn mark<M: Message>(domain: Domain, message: M) {
    listener().and_then(|target| on_thread(|thread| begin(thread, target, true, domain, message)));
}

extern "C" fn start<M: Message>(domain: Domain, message: M) -> Ticket {
    let ticket = listener().and_then(|target| on_thread(|thread| begin(thread, target, false, domain, message)));
    ticket.unwrap_or(UNRECORDED)
}

extern "C" fn end(_: Domain, ticket: Ticket) {
    on_thread(|thread| thread.end(ticket));
}

extern "C" fn push<M: Message>(domain: Domain, message: M) -> c_int {
    let target = listener();
    let begin = |thread: &mut Thread| target.map_or(UNRECORDED, |target| begin(thread, target, false, domain, message));
    on_thread(|thread| thread.push(key(domain), begin)).map_or(NO_DEPTH, |depth| depth as c_int)
}

extern "C" fn pop(domain: Domain) -> c_int {
    on_thread(|thread| thread.pop(key(domain))).flatten().map_or(NO_DEPTH, |depth| depth as c_int)
}

extern "C" fn name_category<M: Message>(domain: Domain, category: u32, name: M) {
    with_text(name, |name| names::give(Subject::Category { domain: name_of(domain), category }, name));
}

extern "C" fn name_thread<M: Message>(tid: u32, name: M) {
    with_text(name, |name| names::give(Subject::Thread(tid), name));
}

extern "C" fn register<M: Message>(_: Domain, text: M) -> Option<&'static Handle> {
    with_text(text, names::handle)
}

extern "C" fn create_domain<M: Message>(name: M) -> Domain {
    with_text(name, names::handle)
}

extern "C" fn default_mark<M: Message>(message: M) {
    mark(None, message);
}

extern "C" fn default_start<M: Message>(message: M) -> Ticket {
    start(None, message)
}

extern "C" fn default_end(ticket: Ticket) {
    end(None, ticket);
}

extern "C" fn default_push<M: Message>(message: M) -> c_int {
    push(None, message)
}

extern "C" fn default_pop() -> c_int {
    pop(None)
}

extern "C" fn default_name_category<M: Message>(category: u32, name: M) {
    name_category(None, category, name);
}
