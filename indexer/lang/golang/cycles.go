package golang

import "sync"

// cycles finds the strongly connected components of the skeletons' imports, by Tarjan's method.
type cycles struct {
	mu    sync.Mutex
	nodes map[unit]*cycleNode
	stack []*cycleNode
}

type cycleNode struct {
	order, low int
	component  *cycleNode
	cyclic     bool // set on a component of several
}

// of returns the component of a unit without its tests.
func (c *cycles) of(l *linker, u unit) *cycleNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes == nil {
		c.nodes = map[unit]*cycleNode{}
	}
	return c.visit(l, unit{dir: u.dir, name: u.name}).component
}

func (c *cycles) visit(l *linker, u unit) *cycleNode {
	if node := c.nodes[u]; node != nil {
		return node
	}
	node := &cycleNode{order: len(c.nodes), low: len(c.nodes)}
	c.nodes[u] = node
	depth := len(c.stack)
	c.stack = append(c.stack, node)
	for _, s := range l.skeletons(u) {
		for _, path := range s.imports {
			if at := l.locate(u, path); at.dir != "" {
				if next := c.visit(l, unit{dir: at.dir, name: at.name}); next.component == nil {
					node.low = min(node.low, next.low)
				}
			}
		}
	}
	if node.low == node.order {
		for _, member := range c.stack[depth:] {
			member.component = node
		}
		node.cyclic, c.stack = len(c.stack) > depth+1, c.stack[:depth]
	}
	return node
}
