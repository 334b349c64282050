package sandbox

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mars/internal/failure"
)

const orHost = ", or give up the sandbox with --execution-profile host --acknowledge-host-execution"

var confinement = []string{"--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"}

// working holds the bwrap programs that have passed the probe.
var working sync.Map

// Available reports whether this host can sandbox, and if not, why and what to do.
func Available() error {
	_, err := findBubblewrap()
	return err
}

func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", failure.New(failure.Refused, "the isolated profile needs Linux").Try("run this on a Linux host with bubblewrap" + orHost)
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", failure.New(failure.Refused, "the isolated profile needs bubblewrap, and bwrap is not on PATH").
			Try("install bubblewrap (apt install bubblewrap)" + orHost)
	}
	if _, ok := working.Load(path); ok {
		return path, nil
	}
	if out, err := probe(path); err != nil {
		cause, cure := diagnose(string(out), "/")
		return "", failure.New(failure.Refused, "bubblewrap cannot make a sandbox here, because %s (%v: %s)", cause, err, out).
			Try("%s", cure+orHost)
	}
	working.Store(path, true)
	return path, nil
}

// probe starts an empty sandbox with more mounts, and returns what bwrap printed.
func probe(bwrap string, more ...mount) ([]byte, error) {
	args := slices.Concat(confinement, append(systemMounts(), more...).args(), []string{"--", "/bin/sh", "-c", ":"})
	out, err := exec.CommandContext(context.Background(), bwrap, args...).CombinedOutput()
	return bytes.TrimSpace(out), err
}

// dockerOptions lift the three things by which Docker stops bubblewrap. Each hides the next, so all are named at once.
const dockerOptions = "start the container with --security-opt systempaths=unconfined --security-opt seccomp=unconfined " +
	"--security-opt apparmor=unconfined"

// diagnose tells why bwrap failed, from what it printed and from the files of the host whose root is given.
func diagnose(output, root string) (cause, cure string) {
	setting := func(name string) string {
		value, _ := os.ReadFile(root + "/proc/sys/" + name) // most kernels lack some of these
		return strings.TrimSpace(string(value))
	}
	switch {
	case strings.Contains(output, "mount proc"):
		return "parts of /proc are masked, as Docker does, and the kernel then refuses to mount a new one", dockerOptions
	case exists(root+"/.dockerenv") || exists(root+"/run/.containerenv"):
		return "the container's seccomp or AppArmor profile forbids namespaces and mounts", dockerOptions
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces, as on Ubuntu 24.04 and later",
			"allow them for bwrap: write `abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` " +
				"to /etc/apparmor.d/bwrap and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "unprivileged user namespaces are switched off", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case setting("user/max_user_namespaces") == "0":
		return "user namespaces are switched off", "run `sudo sysctl user.max_user_namespaces=15000`"
	}
	return "it failed to start", "allow unprivileged user namespaces on this host"
}
