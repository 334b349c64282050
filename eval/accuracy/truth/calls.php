<?php

// PHP loads this before PHPUnit. It traces the run with Xdebug, and writes the calls that the files named on standard input
// make to each other, as the facts that facts.go reads, to the file "facts" beside itself.

declare(strict_types=1);

/** Xdebug writes a method as Class->name or Class::name. It is null for a closure. */
function marsDeclaration(string $callee): ?ReflectionFunctionAbstract
{
    $parts = preg_split('/->|::/', $callee);
    try {
        return count($parts) === 2 ? new ReflectionMethod($parts[0], $parts[1]) : new ReflectionFunction($callee);
    } catch (ReflectionException) {
        return null;
    }
}

/** @param array<string, string> $files the path from the root, by absolute path */
function marsWriteFacts(array $files): void
{
    $trace = fopen(xdebug_stop_trace(), 'r');
    $facts = ['observed', ...array_map(fn (string $path): string => "checked\t$path", array_values($files))];
    $seen = $lines = [];
    while (($record = fgets($trace)) !== false) {
        [, , $isExit, , , $callee, $isOwn, , $file, $line] = explode("\t", $record, 11) + array_fill(0, 10, '');
        if ($isExit !== '0' || $isOwn !== '1' || !isset($files[$file]) || isset($seen["$callee $file $line"])) {
            continue;
        }
        $seen["$callee $file $line"] = true;
        $function = marsDeclaration($callee);
        $path = $files[$function?->getFileName() ?: ''] ?? null;
        $lines[$file] ??= file($file);
        // Only a call whose line spells the callee's name counts. That leaves out magic methods and callbacks.
        $name = $function?->getShortName();
        $spelt = $name === '__construct' ? '/\bnew\s+[\w\\\\]|__construct\(/' : "/\\b$name\\s*\\(/";
        if ($path !== null && preg_match($spelt, $lines[$file][(int) $line - 1] ?? '')) {
            $id = "$path:{$function->getStartLine()}";
            array_push($facts, "function\t$id\t$path\t{$function->getStartLine()}\t$name", "call\t$id\t$files[$file]\t" . (int) $line);
        }
    }
    file_put_contents(__DIR__ . '/facts', implode("\n", array_unique($facts)) . "\n");
}

(function (): void {
    $paths = preg_grep('~^vendor/~', explode("\n", stream_get_contents(STDIN)), PREG_GREP_INVERT);
    register_shutdown_function(marsWriteFacts(...), array_combine(array_map(realpath(...), $paths), $paths));
    xdebug_set_filter(XDEBUG_FILTER_TRACING, XDEBUG_PATH_INCLUDE, [getcwd() . '/']);
    xdebug_start_trace(__DIR__ . '/trace', XDEBUG_TRACE_COMPUTERIZED);
})();
