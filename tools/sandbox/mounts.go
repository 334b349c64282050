package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
)

// mount is one bwrap operation that puts something at dest.
type mount struct {
	op, source, dest string
	// An overlay shows source with the folder above, if any, over it,
	// and keeps what is written to it under the folder layer.
	above, layer string
}

func bind(source, dest string) mount { return mount{op: "--bind", source: source, dest: dest} }
func bindReadOnly(source, dest string) mount {
	return mount{op: "--ro-bind", source: source, dest: dest}
}

func readOnly(path string) mount { return bindReadOnly(path, path) }
func writable(path string) mount { return bind(path, path) }
func private(path string) mount  { return mount{op: "--tmpfs", dest: path} }

// overlay shows the folder source at dest, and keeps what is written there under the folder layer.
func overlay(source, layer, dest string) (mount, error) {
	err := errors.Join(os.MkdirAll(filepath.Join(layer, "files"), 0o700), os.MkdirAll(filepath.Join(layer, "work"), 0o700))
	return mount{op: "--overlay", source: source, dest: dest, layer: layer}, err
}

// isBind reports whether m shows the host's own files at their own path.
func (m mount) isBind() bool { return m.source == m.dest }

type mounts []mount

// args puts a folder before what is mounted inside it. At one path, the last mount wins.
func (ms mounts) args() []string {
	ordered := slices.Clone(ms)
	slices.SortStableFunc(ordered, func(a, b mount) int {
		return cmp.Compare(strings.Count(a.dest, "/"), strings.Count(b.dest, "/"))
	})
	var args []string
	for _, m := range ordered {
		if m.layer != "" {
			args = append(args, "--overlay-src", m.source)
			if m.above != "" {
				args = append(args, "--overlay-src", m.above)
			}
			args = append(args, m.op, filepath.Join(m.layer, "files"), filepath.Join(m.layer, "work"), m.dest)
			continue
		}
		args = append(args, m.op)
		if m.source != "" {
			args = append(args, m.source)
		}
		args = append(args, m.dest)
	}
	return args
}

// hiding covers each of the paths, and the user's home, wherever a mounted
// folder would show it. What is mounted further in still shows.
func (ms mounts) hiding(paths []string) mounts {
	covered := slices.Clone(ms)
	for _, path := range append([]string{userHome()}, paths...) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		for _, m := range ms {
			source, err := filepath.EvalSymlinks(m.source)
			if !m.isBind() || err != nil || !within(source, target) {
				continue
			}
			dest := filepath.Join(m.dest, strings.TrimPrefix(target, source))
			if m.op == "--bind" {
				covered = append(covered, pins(m.dest, dest)...)
			}
			if isDir(target) {
				covered = append(covered, private(dest))
			} else {
				covered = append(covered, bindReadOnly(os.DevNull, dest))
			}
		}
	}
	return covered
}

// withTmp puts a host folder at /tmp. Commands can write it, so bwrap must make no mount point by a path that leads
// through it: each folder of /tmp that has a mount below it is a file system of its own.
func (ms mounts) withTmp(dir string) (mounts, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	all := mounts{bind(dir, "/tmp")}
	for _, m := range ms {
		below, inTmp := strings.CutPrefix(m.dest, "/tmp/")
		top, _, deeper := strings.Cut(below, "/")
		if inTmp && isLink(filepath.Join(dir, top)) {
			if err := os.Remove(filepath.Join(dir, top)); err != nil {
				return nil, err
			}
		}
		if inTmp && deeper && !slices.Contains(all, private("/tmp/"+top)) {
			all = append(all, private("/tmp/"+top))
		}
	}
	return append(all, slices.DeleteFunc(ms, func(m mount) bool { return m == private("/tmp") })...), nil
}

// inMemory lists the folders inside whose files take up memory.
func (ms mounts) inMemory() (dirs []string) {
	last := map[string]mount{}
	for _, m := range ms {
		last[m.dest] = m
	}
	for dest, m := range last {
		if m.op == "--tmpfs" || m.op == "--dev" {
			dirs = append(dirs, dest)
		}
	}
	return dirs
}

// pins mounts each folder between root and path on itself. A mount point cannot
// be renamed, so path cannot be carried away and another put in its place.
func pins(root, path string) mounts {
	var ms mounts
	for dir := filepath.Dir(path); dir != root && within(root, dir); dir = filepath.Dir(dir) {
		ms = append(ms, writable(dir))
	}
	return ms
}

// systemPaths are the host's programs, and the public parts of /etc that they read.
var systemPaths = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store
	/etc/alternatives /etc/ld.so.* /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/host.conf
	/etc/resolv.conf /etc/gai.conf /etc/protocols /etc/services /etc/localtime /etc/timezone
	/etc/os-release /etc/debian_version /etc/mime.types /etc/fonts /etc/terminfo
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/java
	/etc/java /etc/java-* /etc/maven/m2.conf /etc/maven/logging /etc/python3* /etc/perl /etc/clang`)

func systemMounts() mounts {
	ms := mounts{
		{op: "--proc", dest: "/proc"},
		// Root may write these files without any capability.
		readOnly("/proc/sys"),
		{op: "--ro-bind-try", source: "/proc/sysrq-trigger", dest: "/proc/sysrq-trigger"},
		{op: "--dev", dest: "/dev"},
		private("/tmp"),
		private("/var/tmp"),
	}
	for _, pattern := range systemPaths {
		matches, _ := filepath.Glob(pattern)
		for _, path := range matches {
			if exists(path) {
				ms = append(ms, readOnly(path))
			}
		}
	}
	return ms
}

// view lists everything that a confined process sees but the workspace and the cache.
func (s Sandbox) view() (mounts, error) {
	home := userHome()
	if realHome, err := filepath.EvalSymlinks(home); err == nil && within(s.Root, realHome) {
		return nil, failure.New(failure.Refused, "cannot sandbox %s: it holds your home folder", s.Root).
			Try("point --repo at one project")
	}
	ms := append(systemMounts(), private(home))
	for _, path := range toolchains(s.Root, s.Hidden) {
		if !slices.ContainsFunc(ms, func(m mount) bool { return m.isBind() && within(m.dest, path) }) {
			ms = append(ms, readOnly(path))
		}
	}
	for _, path := range s.ReadOnly {
		if !exists(path) {
			return nil, failure.New(failure.NotFound, "cannot mount %s in the sandbox: it does not exist", path).
				Try("make it, or take it out of the sandbox's read-only mounts")
		}
		ms = append(ms, readOnly(filepath.Clean(path)))
	}
	for _, path := range s.Writable {
		ms = append(ms, writable(path))
	}
	return ms, nil
}

// userHome is also HOME inside, where it is empty but for toolchains.
func userHome() string {
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) && filepath.Clean(home) != "/" {
		return filepath.Clean(home)
	}
	return "/home/sandbox"
}

// within reports whether path is dir or lies under it. Both are clean and absolute.
func within(dir, path string) bool {
	return path == dir || dir == "/" || strings.HasPrefix(path, dir+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
