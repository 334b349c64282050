package typescript

// libraryMembers are methods of strings, arrays, maps, promises, functions, emitters and the web's types.
const libraryMembers = `add addEventListener append appendChild apply arrayBuffer at bind call catch charAt charCodeAt
clear clone close concat constructor delete emit end endsWith entries error every exec fill filter finally find
findIndex flat flatMap forEach get getAttribute has hasOwnProperty includes indexOf join json keys lastIndexOf log
map match next off on once padEnd padStart pipe pop push querySelector read reduce reject remove removeEventListener
repeat replace replaceAll resolve reverse set setAttribute shift slice some sort splice split startsWith substr
substring test text then toFixed toLowerCase toString toUpperCase trim unshift valueOf values warn write
codePointAt findLast length localeCompare matchAll message name search size trimEnd trimStart`

// globalNames are the names that need no import, less those in the prelude.
const globalNames = `AbortController AbortSignal ArrayBuffer BigInt Blob Boolean Buffer DataView Date Error Event
EventTarget File FormData Function Headers Infinity Intl JSON Math NaN Number Object Proxy RangeError ReadableStream
Reflect RegExp Request Response String Symbol SyntaxError TextDecoder TextEncoder TransformStream TypeError URL
URLSearchParams Uint8Array WritableStream __dirname __filename afterAll afterEach atob beforeAll beforeEach btoa
clearInterval clearTimeout console crypto decodeURI decodeURIComponent describe document encodeURI encodeURIComponent
expect fetch isFinite isNaN it jest module parseFloat parseInt performance process queueMicrotask require
setImmediate setInterval setTimeout test undefined vi`

// nodeModules are Node's own modules, which win over a package of the same name.
const nodeModules = `assert async_hooks buffer child_process cluster console constants crypto dgram dns domain events
fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
string_decoder timers tls tty url util v8 vm worker_threads zlib`
