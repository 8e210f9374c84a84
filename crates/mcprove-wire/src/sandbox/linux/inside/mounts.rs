//! Builds a cell's file system, and moves into it.
//!
//! Host directories come in as overlays, not bind mounts. A read-only bind mount still lets a program use the sockets
//! and FIFOs in it; seen through an overlay, they lead nowhere.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags};

use super::During;
use crate::sandbox::linux::control::{Node, Tree};

// The workbench: a temporary root that is dropped, with the host's tree, before the server starts.
const HOST: &str = "/host";
const CELL: &str = "/cell";
/// Holds every throw-away directory.
const STORE: &str = "/store";
/// Holds [`Tree::files`], as a layer to put over the host's directories.
const FILES: &str = "/files";
const NOTHING: &str = "/nothing";

/// Bounds what one cell can write. It is all in memory.
const STORE_LIMITS: &str = "mode=755,size=2g,nr_inodes=500k";
const DEVICES: [&str; 5] = ["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];
const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const READ_ONLY: MountFlags = PLAIN.union(MountFlags::RDONLY);

pub(super) fn build(tree: &Tree) -> io::Result<()> {
    enter_workbench().during("making a new root")?;
    for (path, content) in &tree.files {
        write_file(&under(FILES, path), content).during(path.display())?;
    }
    for (index, (path, node)) in tree.nodes.iter().enumerate() {
        match place(path, node, &Path::new(STORE).join(index.to_string())) {
            // The host's file has gone since the tree was worked out.
            Err(error) if error.kind() == ErrorKind::NotFound && !under(HOST, path).exists() => {}
            outcome => outcome.during(format_args!("mounting {}", path.display()))?,
        }
    }
    add_devices().during("making /dev")?;
    add_kernel_views().during("mounting /proc")?;
    leave_workbench().during("entering the new root")?;

    for (path, content) in &tree.files {
        match write_file(path, content) {
            // An overlay shows this one already.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
                ) => {}
            outcome => outcome.during(format_args!("writing {}", path.display()))?,
        }
    }
    let hidden =
        tree.nodes.iter().filter(|(_, node)| *node == Node::Hidden).map(|(path, _)| path.as_path());
    for path in hidden.chain([Path::new("/")]) {
        make_read_only(path, PLAIN).during(format_args!("making {} read-only", path.display()))?;
    }
    Ok(())
}

fn enter_workbench() -> io::Result<()> {
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Any directory would do: the pivot uncovers it again.
    mount("tmpfs", Path::new("/tmp"), PLAIN, "mode=755")?;
    fs::create_dir(under("/tmp", HOST))?;
    rustix::process::pivot_root("/tmp", under("/tmp", HOST))?;
    std::env::set_current_dir("/")?;
    fs::create_dir(NOTHING)?;
    mount("tmpfs", Path::new(CELL), PLAIN, "mode=755")?;
    mount("tmpfs", Path::new(STORE), PLAIN, STORE_LIMITS)
}

fn leave_workbench() -> io::Result<()> {
    std::env::set_current_dir(CELL)?;
    rustix::process::pivot_root(".", ".")?;
    rustix::mount::unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")
}

/// `store` is a path of the node's own, for what is written to it.
fn place(path: &Path, node: &Node, store: &Path) -> io::Result<()> {
    let (source, target) = (under(HOST, path), under(CELL, path));
    match node {
        Node::Directory => fs::create_dir_all(target),
        Node::Link(destination) => make_parent(&target).and_then(|()| symlink(destination, target)),
        Node::HostFile => bind_file(&source, &target, PLAIN),
        Node::HostDirectory => {
            // An overlay that cannot be written needs two layers.
            let top = Some(under(FILES, path))
                .filter(|files| files.exists())
                .unwrap_or_else(|| NOTHING.into());
            mount(
                "overlay",
                &target,
                READ_ONLY,
                &format!("lowerdir={}:{}", escape(&top), escape(&source)),
            )
        }
        Node::Hidden | Node::Empty | Node::Copy => {
            fs::create_dir(store)?;
            if *node == Node::Copy {
                copy_contents(&source, store)?;
            }
            fs::create_dir_all(&target)?;
            Ok(rustix::mount::mount_bind(store, target)?)
        }
        Node::CopyOnWrite => {
            let (upper, work) = (store.join("upper"), store.join("work"));
            fs::create_dir_all(&upper)?;
            fs::create_dir(&work)?;
            let layers = format!(
                "lowerdir={},upperdir={},workdir={}",
                escape(&source),
                escape(&upper),
                escape(&work)
            );
            mount("overlay", &target, PLAIN, &format!("userxattr,{layers}"))
        }
    }
}

/// Keeps permissions and times. Leaves out sockets, FIFOs, devices and what the user cannot read.
fn copy_contents(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match copy(&entry.path(), &to.join(entry.file_name())) {
            Err(error)
                if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    } else if metadata.is_dir() {
        fs::create_dir(to)?;
        copy_contents(from, to)?;
        fs::set_permissions(to, metadata.permissions())?;
    } else if metadata.is_file() {
        fs::copy(from, to)?;
    } else {
        return Ok(());
    }
    File::open(to)?.set_modified(metadata.modified()?)
}

fn add_devices() -> io::Result<()> {
    for device in DEVICES {
        // A device on a read-only mount still takes data, but its owner and mode cannot be changed.
        bind_file(&under(HOST, device), &under(CELL, device), MountFlags::NOSUID)?;
    }
    for (link, destination) in DEVICE_LINKS {
        symlink(destination, under(CELL, link))?;
    }
    mount(
        "devpts",
        &under(CELL, "/dev/pts"),
        MountFlags::NOSUID,
        "newinstance,ptmxmode=0666,mode=620",
    )?;
    let (store, target) = (under(STORE, "shm"), under(CELL, "/dev/shm"));
    fs::create_dir(&store)?;
    fs::set_permissions(&store, fs::Permissions::from_mode(0o1777))?;
    fs::create_dir(&target)?;
    Ok(rustix::mount::mount_bind(store, target)?)
}

fn add_kernel_views() -> io::Result<()> {
    // Root owns the kernel's settings in /proc, and needs no capability to change them.
    // Others keep it writable, which a browser's own sandbox needs.
    let flags = if rustix::process::geteuid().is_root() { READ_ONLY } else { PLAIN };
    mount("proc", &under(CELL, "/proc"), flags | MountFlags::NOEXEC, "")?;
    // Some containers forbid this one, and programs manage without.
    let _ = mount("sysfs", &under(CELL, "/sys"), READ_ONLY | MountFlags::NOEXEC, "");
    Ok(())
}

fn mount(kind: &str, target: &Path, flags: MountFlags, options: &str) -> io::Result<()> {
    fs::create_dir_all(target)?;
    Ok(rustix::mount::mount(kind, target, kind, flags, CString::new(options)?.as_c_str())?)
}

fn bind_file(source: &Path, target: &Path, flags: MountFlags) -> io::Result<()> {
    make_parent(target)?;
    File::create_new(target)?;
    rustix::mount::mount_bind(source, target)?;
    make_read_only(target, flags)
}

fn make_read_only(target: &Path, mut flags: MountFlags) -> io::Result<()> {
    // Linux refuses a remount that would lift a restriction set by the host.
    let current = rustix::fs::statvfs(target)?.f_flag;
    flags.set(MountFlags::NOEXEC, current.contains(StatVfsMountFlags::NOEXEC));
    Ok(rustix::mount::mount_remount(target, flags | MountFlags::BIND | MountFlags::RDONLY, "")?)
}

/// Replaces a symlink rather than writing through it.
fn write_file(path: &Path, content: &str) -> io::Result<()> {
    make_parent(path)?;
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::write(path, content),
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn under(root: &str, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    Path::new(root).join(path.strip_prefix("/").unwrap_or(path))
}

fn escape(layer: &Path) -> String {
    layer.to_string_lossy().replace('\\', r"\\").replace(':', r"\:").replace(',', r"\,")
}
