// How values pass through JavaScript's containers. Only what leads to an element is declared.
// `Library` is declared nowhere, which marks these classes as having more than is shown.

type Visit<T, R> = (item: T, index: number) => R

declare class Iterable<T> extends Library {
  __item__: T
}
type Iterator<T> = Iterable<T>
type IterableIterator<T> = Iterable<T>
type Generator<T> = Iterable<T>
type AsyncIterable<T> = Iterable<T>
type AsyncIterableIterator<T> = Iterable<T>
type AsyncGenerator<T> = Iterable<T>

declare class Array<T> extends Iterable<T> {
  __at__: T
  static from<U>(items: Iterable<U>): U[]
  at(): T
  concat(): T[]
  entries(): Iterable<[number, T]>
  every(f: Visit<T, boolean>): boolean
  filter(f: Visit<T, boolean>): T[]
  find(f: Visit<T, boolean>): T
  findIndex(f: Visit<T, boolean>): number
  findLast(f: Visit<T, boolean>): T
  flat(): (T | T[number])[]
  flatMap<U>(f: Visit<T, U[]>): U[]
  forEach(f: Visit<T, void>): void
  map<U>(f: Visit<T, U>): U[]
  pop(): T
  push(...items: T[]): number
  reduce<U>(f: (sum: any, item: T) => any, initial: U): U
  reverse(): T[]
  shift(): T
  slice(): T[]
  some(f: Visit<T, boolean>): boolean
  sort(f: (a: T, b: T) => number): T[]
  splice(): T[]
  toSorted(f: (a: T, b: T) => number): T[]
  values(): Iterable<T>
}
type ReadonlyArray<T> = T[]

declare class Set<T> extends Iterable<T> {
  constructor(items: Iterable<T>)
  forEach(f: Visit<T, void>): void
  values(): Iterable<T>
}
type ReadonlySet<T> = Set<T>

declare class Map<K, V> extends Iterable<[K, V]> {
  entries(): Iterable<[K, V]>
  forEach(f: (value: V, key: K) => void): void
  get(): V
  keys(): Iterable<K>
  set(key: K, value: V): this
  values(): Iterable<V>
}
declare class WeakMap<K, V> extends Map<K, V> {}
type ReadonlyMap<K, V> = Map<K, V>

declare class WeakRef<T> extends Library {
  constructor(target: T)
  deref(): T
}

declare class Promise<T> extends Library {
  __awaited__: T
  constructor(start: (resolve: () => void, reject: () => void) => void)
  static all<U>(items: Iterable<U>): Promise<Awaited<U>[]>
  static resolve<U>(value: U): Promise<U>
  catch(): Promise<T>
  finally(): Promise<T>
  then<U>(f: (value: Awaited<T>) => U): Promise<U>
}
type PromiseLike<T> = Promise<T>

interface Record<K, V> {
  [key: string]: V
}
type Exclude<T> = T
type Extract<T> = T
type NoInfer<T> = T
type NonNullable<T> = T
type Omit<T> = T
type Partial<T> = T
type Pick<T> = T
type Readonly<T> = T
type Required<T> = T

// React's hooks, which hand back what they are given.
declare function useMemo<T>(make: () => T): T
declare function useCallback<T>(f: T): T
declare function useState<T>(initial: T | (() => T)): [T, Library]
declare function useRef<T>(initial: T): ReactRef<T>
declare function createContext<T>(initial: T): ReactContext<T>
declare function useContext<T>(context: ReactContext<T>): T
declare class ReactRef<T> extends Library {
  current: T
}
declare class ReactContext<T> extends Library {}
