//! What a directive runtime is told, and when it is refused. tests/directives has the tests against GCC's own.

use std::{
    ops::Range,
    ptr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use deepmap::{
    Config, Coverage, Device, DeviceAddress, DeviceChoice, DirectiveRuntime, HostAddress, Loops, Operand, Parts,
    Result, Root,
    backend::Emulated,
    describe::{Members, Type},
};

use crate::harness::{Buffer, Described, Fields, Ledger, assert_mentions, described, flat};

/// A ledger that announces its directives, and counts the questions that it is asked.
struct Announcing {
    ledger: Arc<Ledger>,
    questions: AtomicUsize,
}

/// The one static variable of the announcing runtime's program.
static VARIABLE: [f64; 2] = [0.0; 2];

impl DirectiveRuntime for Announcing {
    fn name(&self) -> &str {
        self.ledger.name()
    }

    fn device_count(&self) -> Option<usize> {
        self.ledger.device_count()
    }

    fn device(&self) -> Option<usize> {
        self.ledger.device()
    }

    fn start(&self, _: usize) {}

    fn probe(&self) -> Loops {
        self.ledger.probe()
    }

    fn wait(&self) {}

    fn is_present(&self, address: HostAddress) -> bool {
        self.questions.fetch_add(1, Relaxed);
        self.ledger.is_present(address)
    }

    fn register(&self, host: Range<HostAddress>, device: DeviceAddress) -> bool {
        !self.ledger.is_present(host.start) && self.ledger.register(host, device)
    }

    fn unregister(&self, host: HostAddress) {
        self.ledger.unregister(host);
    }

    fn attach(&self, location: HostAddress) {
        self.ledger.attach(location);
    }

    fn announces(&self) -> bool {
        true
    }

    fn static_data(&self) -> Vec<Range<HostAddress>> {
        vec![range_of(&VARIABLE)]
    }
}

fn join_announcing() -> Result<(Device, Arc<Announcing>)> {
    let device = Device::on_emulated(Emulated::new(), &Config::default()).unwrap();
    let runtime = Arc::new(Announcing { ledger: Ledger::new(Loops::OnEmulator), questions: AtomicUsize::new(0) });
    device.call().use_runtime(&(runtime.clone() as Arc<dyn DirectiveRuntime>))?;
    Ok((device, runtime))
}

fn range_of<T: ?Sized>(value: &T) -> Range<HostAddress> {
    HostAddress::of(value)..HostAddress::of(value) + size_of_val(value)
}

const ROWS: usize = 5000;

fn table_of_rows() -> (Vec<Vec<f64>>, Vec<Buffer>) {
    let mut rows = vec![vec![1.0; 2]; ROWS];
    let buffers = rows.iter_mut().map(|row| Buffer::over(row)).collect();
    (rows, buffers)
}

fn join(emulated: Emulated, choice: DeviceChoice, loops: Loops) -> (Device, Arc<Ledger>, Result<()>) {
    let mut config = Config::default();
    config.device = choice;
    let device = Device::on_emulated(emulated, &config).unwrap();
    let ledger = Ledger::new(loops);
    let joined = ledger.join(&device);
    (device, ledger, joined)
}

#[test]
fn a_mismatch_is_refused_and_so_is_every_later_call() {
    for (number, choice, loops, words) in [
        (0, DeviceChoice::Emulated, Loops::OnGpu, "cannot reach the emulated device"),
        (0, DeviceChoice::Cuda, Loops::OnHost, "a GPU was asked for"),
        (0, DeviceChoice::CudaOrdinal(0), Loops::OnHost, "a GPU was asked for"),
        (1, DeviceChoice::Emulated, Loops::OnEmulator, "OpenACC has 1 device(s)"),
    ] {
        let ((device, _, joined), mut u) = (join(Emulated::numbered(number), choice, loops), [1.0; 4]);
        // SAFETY: the data outlives the call.
        for error in [joined.unwrap_err(), unsafe { device.call().copyin(flat(&mut u)) }.unwrap_err()] {
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}

#[test]
fn a_link_is_attached_once_however_often_it_changes() -> Result<()> {
    let (device, ledger, joined) = join(Emulated::new(), DeviceChoice::Auto, Loops::OnEmulator);
    joined?;
    let mut arrays = [vec![1.0; 4], vec![2.0; 9], vec![3.0; 2]];
    let mut buffer = Buffer::over(&mut arrays[0]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(buffer.root())?;
        for array in &mut arrays {
            buffer = Buffer::over(array);
            device.call().update_device(&[buffer.root()], &Parts::all())?;
        }
        device.call().delete(buffer.root())?;
    }
    assert_eq!(*ledger.attached.lock().unwrap(), [HostAddress::of(&raw const buffer.data)]);
    assert!(ledger.registered.lock().unwrap().is_empty());
    Ok(())
}

#[test]
fn whichever_driver_call_fails_the_runtime_knows_exactly_what_is_present() -> Result<()> {
    for failing in 1.. {
        let emulated = Emulated::new();
        let (device, ledger, joined) = join(emulated.clone(), DeviceChoice::Auto, Loops::OnEmulator);
        joined?;
        let (mut small, mut large) = (vec![1.0; 4], vec![2.0; 4000]);
        let mut buffer = Buffer::over(&mut small);
        emulated.fail_call(failing);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            _ = device.call().copyin(buffer.root());
            buffer = Buffer::over(&mut large);
            _ = device.call().update_device(&[buffer.root()], &Parts::all());
        }
        let registered = ledger.registered.lock().unwrap();
        for host in
            [HostAddress::of(&raw const buffer), HostAddress::of(small.as_ptr()), HostAddress::of(large.as_ptr())]
        {
            assert_eq!(registered.get(&host).map(|known| known.1), device.call().deviceptr(host)?, "call {failing}");
        }
        assert_eq!(ledger.attached.lock().unwrap().len(), usize::from(!registered.is_empty()), "call {failing}");
        if !emulated.fault_fired() {
            break;
        }
    }
    Ok(())
}

#[test]
fn a_runtime_that_announces_nothing_is_told_of_every_block_and_link() -> Result<()> {
    let (device, ledger, joined) = join(Emulated::new(), DeviceChoice::Auto, Loops::OnEmulator);
    joined?;
    let (rows, mut buffers) = table_of_rows();
    // SAFETY: the data outlives the call, and only this thread touches it.
    unsafe { device.call().copyin(Buffer::roots(&mut buffers)) }?;
    for host in rows.iter().map(|row| HostAddress::of(row.as_ptr())) {
        assert_eq!(Some(ledger.registered.lock().unwrap()[&host].1), device.call().deviceptr(host)?);
    }
    let links = Vec::from_iter(buffers.iter().map(|buffer| HostAddress::of(&raw const buffer.data)));
    assert!(*ledger.attached.lock().unwrap() == links);
    Ok(())
}

#[test]
fn an_announcing_runtime_is_told_of_a_block_when_a_clause_names_it() -> Result<()> {
    let ((device, runtime), (rows, mut buffers)) = (join_announcing()?, table_of_rows());
    let (root, ledger) = (Buffer::roots(&mut buffers), &runtime.ledger);
    // SAFETY: the data outlives the call, and only this thread touches it.
    unsafe { device.call().copyin(root) }?;
    assert!(ledger.registered.lock().unwrap().is_empty());
    assert_eq!(runtime.questions.load(Relaxed), 0);

    let row = range_of(&rows[4321][..]);
    let operands = [Operand::Map(range_of(&rows[4321][1..])), Operand::Lookup(row.clone())];
    assert_eq!(device.call().announce(&operands)?, [Coverage::Plain; 2]);
    let copy = device.call().deviceptr(row.start)?.unwrap();
    assert_eq!(*ledger.registered.lock().unwrap(), [(row.start, (row.end, copy))].into());

    // SAFETY: deleting reads no host memory.
    unsafe { device.call().delete(root) }?;
    assert!(ledger.registered.lock().unwrap().is_empty() && ledger.attached.lock().unwrap().is_empty());
    Ok(())
}

#[test]
fn each_operand_learns_what_is_mapped_of_it() -> Result<()> {
    let ((device, _), mut values) = (join_announcing()?, [1.0; 8]);
    let mut buffers = [Buffer::over(&mut values[..2]), Buffer { data: ptr::null_mut(), count: 0, scale: 1.0 }];
    // SAFETY: the data outlives the calls, and only this thread touches it.
    unsafe {
        device.call().copyin(Buffer::roots(&mut buffers))?;
        device.call().copyin(flat(&mut values[4..6]))?;
    }
    let [link, null] = buffers.each_ref().map(|buffer| HostAddress::of(&raw const buffer.data));
    for (operand, expected) in [
        (Operand::Map(range_of(&values[2..4])), Coverage::Absent),
        (Operand::Map(range_of(&values[..3])), Coverage::Part),
        (Operand::Map(range_of(&values)), Coverage::Pieces),
        (Operand::Lookup(range_of(&buffers[0].scale)), Coverage::Plain),
        (Operand::Lookup(range_of(&buffers[0])), Coverage::Protected),
        (Operand::Attach(link), Coverage::Protected),
        (Operand::Detach(link), Coverage::Protected),
        (Operand::Detach(null), Coverage::Protected),
        (Operand::Attach(null), Coverage::Plain),
        (Operand::Detach(null), Coverage::Plain),
    ] {
        assert_eq!(device.call().announce(std::slice::from_ref(&operand))?, [expected], "{operand:?}");
    }
    Ok(())
}

#[test]
fn a_large_entry_finds_the_runtimes_own_copies() -> Result<()> {
    for is_static in [false, true] {
        let ((device, runtime), (rows, mut buffers)) = (join_announcing()?, table_of_rows());
        let own = if is_static { range_of(&VARIABLE) } else { range_of(&rows[4321][..]) };
        if !is_static {
            device.call().announce(&[Operand::Map(own.clone())])?;
        }
        runtime.ledger.register(own.clone(), DeviceAddress(8));
        buffers[4321].data = own.start.as_ptr();
        // SAFETY: the data outlives the call, which only reads it.
        let error = unsafe { device.call().copyin(Buffer::roots(&mut buffers)) }.unwrap_err();
        assert_mentions(error, &["[4321].data", "device copy of its own"]);
        assert_eq!(device.call().statistics()?.blocks, 0);
    }
    Ok(())
}

#[test]
fn many_flat_ranges_cost_the_runtime_a_few_questions_each() -> Result<()> {
    let ((device, runtime), (mut rows, _)) = (join_announcing()?, table_of_rows());
    for pair in rows.chunks_mut(2) {
        let own = range_of(&pair[0][..]);
        device.call().announce(&[Operand::Map(own.clone())])?;
        runtime.ledger.register(own, DeviceAddress(8));
        // SAFETY: the data outlives the call, and only this thread touches it.
        unsafe { device.call().copyin(flat(&mut pair[1])) }?;
    }
    assert!(runtime.questions.load(Relaxed) <= 2 * ROWS);
    Ok(())
}

/// An array, and a view into another.
#[repr(C)]
struct Cursor {
    values: *mut f64,
    at: *mut f64,
}

impl Described for Cursor {
    fn members(&self, members: &mut Members<'_>) {
        members.array("values", &self.values, 2);
        members.cursor("at", &self.at, None);
    }
}

#[repr(C)]
struct Owner(*mut Cursor);

impl Described for Owner {
    fn members(&self, members: &mut Members<'_>) {
        static CURSOR: Type = described::<Cursor>("Cursor");
        members.pointer("cursor", &self.0, 1, &CURSOR);
    }
}

/// The holder has a page to itself, so reading it after its end is a fault.
#[test]
fn a_holder_that_the_host_has_freed_is_not_read() -> Result<()> {
    static OWNER: Type = described::<Owner>("Owner");
    let (silent, _, joined) = join(Emulated::new(), DeviceChoice::Auto, Loops::OnEmulator);
    joined?;
    for device in [silent, join_announcing()?.0] {
        let (mut values, mut target, bytes) = (vec![1.0; 2], vec![2.0; 2], size_of::<Cursor>());
        let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the page is this test's own, and no link leads to it once it is protected.
        unsafe {
            let page = libc::mmap(ptr::null_mut(), bytes, rights, flags, -1, 0);
            let mut owner = Owner(page.cast());
            owner.0.write(Cursor { values: values.as_mut_ptr(), at: target.as_mut_ptr() });
            let root = Root::new(HostAddress::of(&raw mut owner), 1, &OWNER);
            device.call().copyin(root)?;
            ptr::write(&raw mut owner.0, ptr::null_mut());
            assert_eq!(libc::mprotect(page, bytes, libc::PROT_NONE), 0);

            device.call().copyin(flat(&mut target))?;
            device.call().copyin(flat(&mut values))?;
            assert_eq!(device.call().announce(&[Operand::Map(range_of(&target[..]))])?, [Coverage::Plain]);
            for root in [root, flat(&mut target), flat(&mut values)] {
                device.call().delete(root)?;
            }
            libc::munmap(page, bytes);
        }
        assert_eq!(device.call().statistics()?.blocks, 0);
    }
    Ok(())
}
