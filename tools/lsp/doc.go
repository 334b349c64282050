// Package lsp asks language servers about a repo, and says how far each answer can be trusted.
//
// There is one client, and one small description per server (server_*.go). A question
// about a file goes through these steps:
//
//  1. The nearest project root picks the server's folder and decides whether answers
//     are semantic (project.go).
//  2. The pool hands out that root's server, starting it if need be (pool.go, launch.go).
//  3. The server is told what changed on disk, or replaced if telling cannot be relied on (disk.go).
//  4. The client waits for the server's own readiness signal (signals.go), asks, and asks
//     again if the server went back to work or died meanwhile (ask.go).
//
// The package errs towards doubt: a short list from a server that is cold, reloading,
// crashed or without build settings comes marked, never as a plain "nothing found".
package lsp
