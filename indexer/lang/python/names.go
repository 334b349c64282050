package python

// libraryMembers are methods of str, bytes, list, dict, set, files, regular expressions and loggers.
const libraryMembers = `__init__ __new__ __repr__ __str__ __eq__ __hash__ __getitem__ __setitem__ __setattr__
add append appendleft clear close copy count decode difference discard encode endswith extend fileno find
findall flush format get getvalue group groups index insert intersection isdigit items join keys lower lstrip
match partition pop popitem popleft read readline readlines remove replace reverse rfind rpartition rsplit rstrip
search seek setdefault sort split splitlines startswith strip sub tell title union update upper values write
debug info warning error exception capitalize casefold center closed end expandtabs groupdict hex isalnum isalpha
isascii isidentifier islower isspace issubset issuperset isupper ljust name removeprefix removesuffix rindex rjust
span start translate truncate writelines zfill isatty read1 readable readinto seekable writable __class__ __dict__ __name__`

// builtinNames are the names that need no import, less those in the prelude.
const builtinNames = `__all__ __builtins__ __class__ __debug__ __doc__ __file__ __import__ __name__ __package__ __path__
__spec__ abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile complex
delattr dir divmod eval exec exit float format getattr globals hasattr hash help hex id input int isinstance
issubclass len locals map memoryview object oct open ord pow print property range repr round setattr slice
staticmethod str sum super type vars ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup
BlockingIOError BrokenPipeError BufferError BytesWarning ChildProcessError ConnectionAbortedError ConnectionError
ConnectionRefusedError ConnectionResetError DeprecationWarning EOFError Ellipsis EncodingWarning EnvironmentError
Exception ExceptionGroup FileExistsError FileNotFoundError FloatingPointError FutureWarning GeneratorExit IOError
ImportError ImportWarning IndentationError IndexError InterruptedError IsADirectoryError KeyError KeyboardInterrupt
LookupError MemoryError ModuleNotFoundError NameError NotADirectoryError NotImplemented NotImplementedError OSError
OverflowError PendingDeprecationWarning PermissionError ProcessLookupError RecursionError ReferenceError
ResourceWarning RuntimeError RuntimeWarning StopAsyncIteration StopIteration SyntaxError SyntaxWarning SystemError
SystemExit TabError TimeoutError TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError
UnicodeTranslateError UnicodeWarning UserWarning ValueError Warning ZeroDivisionError`

// standardModules are the standard library's modules whose names repos also like to use.
const standardModules = `abc argparse array ast asyncio base64 bisect calendar cmd code codecs collections concurrent
configparser contextlib copy csv ctypes dataclasses datetime dbm decimal email enum errno functools gc glob gzip
hashlib html http importlib inspect io itertools json keyword locale logging mailbox math mimetypes multiprocessing
numbers operator os pathlib pickle platform profile queue random re resource sched secrets select selectors shutil
signal site socket sqlite3 ssl stat statistics string struct subprocess sys tempfile test threading time token
tokenize trace traceback types typing unittest urllib uuid warnings weakref xml zipfile`

// pytestFixtures are the fixtures that pytest brings.
const pytestFixtures = `cache capfd capfdbinary caplog capsys capsysbinary monkeypatch pytestconfig pytester
record_property recwarn request subtests tmp_path tmp_path_factory tmpdir tmpdir_factory`

// libraryWrappers are the decorators of Django, its REST framework and Flask-Login that wrap or mark a function, and keep it nowhere.
const libraryWrappers = `api_view atomic authentication_classes cache_control cache_page csrf_exempt csrf_protect
ensure_csrf_cookie gzip_page login_not_required login_required mark_safe never_cache non_atomic_requests
permission_classes permission_required require_GET require_POST require_http_methods require_safe
sensitive_post_parameters sensitive_variables staff_member_required stringfilter throttle_classes user_passes_test
vary_on_cookie vary_on_headers xframe_options_deny xframe_options_exempt xframe_options_sameorigin`

// container returns the prelude's class for a generic type of typing or collections, or "".
func container(name string) string {
	switch name {
	case "List", "Sequence", "MutableSequence", "Deque", "deque", "Set", "AbstractSet", "MutableSet", "FrozenSet", "WeakSet":
		return "list"
	case "Dict", "Mapping", "MutableMapping", "DefaultDict", "defaultdict", "OrderedDict", "ChainMap", "WeakValueDictionary":
		return "dict"
	case "Iterable", "Iterator", "Generator", "Collection", "Reversible", "AsyncIterable", "AsyncIterator", "AsyncGenerator":
		return iterator
	case "ContextManager", "AsyncContextManager", "AbstractContextManager", "AbstractAsyncContextManager":
		return contextManager
	case "ContextVar", "Queue", "SimpleQueue", "ReferenceType", "ref":
		return "_Holder"
	}
	return ""
}

// operatorMethod names the method behind a binary operator.
func operatorMethod(operator string) string {
	switch operator {
	case "+":
		return "__add__"
	case "-":
		return "__sub__"
	case "*":
		return "__mul__"
	case "/":
		return "__truediv__"
	case "%":
		return "__mod__"
	case "&":
		return "__and__"
	case "|":
		return "__or__"
	}
	return operator // which names nothing, so that the result is unknown
}

// Classes of the prelude that no builtin names.
const (
	iterator       = "_Iterator"
	contextManager = "_Context"
)
