package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
)

// mount is one bwrap operation that puts something at dest.
type mount struct {
	op, source, dest string
}

func readOnly(path string) mount { return mount{"--ro-bind", path, path} }
func writable(path string) mount { return mount{"--bind", path, path} }
func private(path string) mount  { return mount{op: "--tmpfs", dest: path} }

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
				covered = append(covered, mount{"--ro-bind", os.DevNull, dest})
			}
		}
	}
	return covered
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
		{"--ro-bind", "/proc/sys", "/proc/sys"},
		{"--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger"},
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

// view lists everything that a confined process sees but the workspace.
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
	if s.Cache == "" {
		return append(ms, private(CacheDir)), nil
	}
	if err := os.MkdirAll(s.Cache, 0o700); err != nil {
		return nil, fmt.Errorf("make the sandbox's cache: %w", err)
	}
	return append(ms, mount{"--bind", s.Cache, CacheDir}), nil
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
