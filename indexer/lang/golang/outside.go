package golang

import (
	"strings"
	"sync"
)

// calledByStandardLibrary names the methods of the standard library's interfaces.
// Its code may call one on any value that reaches it, however deeply wrapped.
var calledByStandardLibrary = sync.OnceValue(func() map[string]bool {
	const names = `String GoString Format Scan Error Unwrap Is As Timeout Temporary
		Read ReadAt ReadByte UnreadByte ReadRune UnreadRune ReadFrom Write WriteAt WriteByte WriteString WriteTo Seek Close
		Len Less Swap Push Pop Lock Unlock Deadline Done Err Value Set Get IsBoolFlag IsZero
		MarshalJSON UnmarshalJSON MarshalJSONTo UnmarshalJSONFrom MarshalText UnmarshalText AppendText
		MarshalBinary UnmarshalBinary AppendBinary MarshalXML UnmarshalXML MarshalXMLAttr UnmarshalXMLAttr
		GobEncode GobDecode MarshalYAML UnmarshalYAML MarshalTOML UnmarshalTOML
		ServeHTTP RoundTrip Header WriteHeader Flush FlushError Hijack CloseNotify Cookies SetCookies
		Accept Addr LocalAddr RemoteAddr SetDeadline SetReadDeadline SetWriteDeadline CloseWrite Network SyscallConn
		Open Stat ReadDir Readdir ReadFile Glob Sub Name Size Mode ModTime IsDir Sys Type Info
		Enabled Handle WithAttrs WithGroup LogValue Level Sum Reset BlockSize Public Sign Decrypt Encrypt Seal Equal
		ColorModel Bounds At RGBA Int63 Uint64 Seed Visit Import Token
		Connect Driver OpenConnector Prepare PrepareContext Begin BeginTx Commit Rollback Exec ExecContext Query QueryContext
		NumInput Columns Next Ping LastInsertId RowsAffected ResetSession CheckNamedValue`
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
})

// stubs declare the generic parts of the standard library through which the repo's
// own types travel, and would otherwise be lost. The rest of each package stays opaque.
var stubs = map[string]string{
	"cmp":    `func Or[T comparable](...T) T`,
	"errors": `func AsType[E error](error) (E, bool)`,
	"iter": `type Seq[V any] = func(func(V) bool); type Seq2[K, V any] = func(func(K, V) bool)
		func Pull[V any](Seq[V]) (func() (V, bool), func()); func Pull2[K, V any](Seq2[K, V]) (func() (K, V, bool), func())`,
	"maps": `func All[M ~map[K]V, K comparable, V any](M) func(func(K, V) bool)
		func Keys[M ~map[K]V, K comparable, V any](M) func(func(K) bool)
		func Values[M ~map[K]V, K comparable, V any](M) func(func(V) bool)
		func Clone[M any](M) M; func Collect[K comparable, V any](func(func(K, V) bool)) map[K]V`,
	"slices": `func All[S ~[]E, E any](S) func(func(int, E) bool); func Backward[S ~[]E, E any](S) func(func(int, E) bool)
		func Values[S ~[]E, E any](S) func(func(E) bool); func Chunk[S any](S, int) func(func(S) bool)
		func Collect[E any](func(func(E) bool)) []E; func Sorted[E any](func(func(E) bool)) []E
		func SortedFunc[E any](func(func(E) bool), any) []E; func SortedStableFunc[E any](func(func(E) bool), any) []E
		func Min[S ~[]E, E any](S) E; func Max[S ~[]E, E any](S) E
		func MinFunc[S ~[]E, E any](S, any) E; func MaxFunc[S ~[]E, E any](S, any) E
		func Clone[S any](S) S; func Clip[S any](S) S; func Compact[S any](S) S; func Concat[S any](...S) S
		func CompactFunc[S any](S, any) S; func DeleteFunc[S any](S, any) S; func AppendSeq[S any](S, any) S
		func Grow[S any](S, int) S; func Repeat[S any](S, int) S; func Delete[S any](S, int, int) S
		func Insert[S ~[]E, E any](S, int, ...E) S; func Replace[S ~[]E, E any](S, int, int, ...E) S`,
	"sync": `func OnceValue[T any](func() T) func() T; func OnceValues[T, U any](func() (T, U)) func() (T, U)`,
	"sync/atomic": `type Pointer[T any] struct{}
		func (*Pointer[T]) Load() *T; func (*Pointer[T]) Swap(*T) *T
		func (*Pointer[T]) Store(*T); func (*Pointer[T]) CompareAndSwap(_, _ *T) bool`,
	"unique": `type Handle[T comparable] struct{}; func Make[T comparable](T) Handle[T]; func (Handle[T]) Value() T`,
	"weak":   `type Pointer[T any] struct{}; func Make[T any](*T) Pointer[T]; func (Pointer[T]) Value() *T`,
}

// onlyInspects reports whether a package is known to call no method of its
// arguments but those that the standard library would: it is that, or an assertion library.
func onlyInspects(importPath string) bool {
	switch suggestedName(importPath) {
	case "assert", "require", "cmp", "gomega", "quicktest":
		return true
	case "template", "rpc": // these find methods by reflection
		return false
	}
	return isStandard(importPath)
}
