"""An agent's turns as one function without I/O: `machine.step(state, event) -> (state, effects)`.

`runner.turn_loop` carries the effects out, and feeds their results back as events. So nothing can happen between a
check and the change that follows from it.
"""
