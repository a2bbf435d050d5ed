//! Running checked expressions.

mod environment;
mod infer;
mod pure;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;

use futures::channel::{mpsc, oneshot};
use futures::future::{BoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use self::environment::Budget;
pub use self::environment::{Budgets, Environment, Failure, FailureClass, Inference};
use crate::check::{Module, Program};
use crate::expr::{Arm, Expr, Named, Op};
use crate::limits;
use crate::types::Declarations;
use crate::value::{Members, Tag, Value};

/// A run lets other work in, a cancel for one, after so many steps.
const STEPS_PER_TURN: usize = 4096;

type Outcome = Result<Value, Failure>;

pub(crate) enum Target {
    Program(Arc<Program>),
    Function(Arc<str>),
}

/// One body to evaluate. Each is a task of its own, so the stack is only as deep as one body is.
struct Job {
    target: Target,
    scope: Vec<Value>,
    /// How many programs that the model wrote are around it.
    nesting: usize,
    outcome: oneshot::Sender<Outcome>,
}

struct Machine<'r> {
    module: &'r Module,
    context: &'r str,
    environment: &'r dyn Environment,
    budgets: Budgets,
    steps: Budget,
    tool_calls: Budget,
    infers: Budget,
    steps_this_turn: AtomicUsize,
    jobs: mpsc::UnboundedSender<Job>,
}

#[derive(Clone)]
struct Frame<'f> {
    scope: Vec<Value>,
    nesting: usize,
    types: &'f Declarations,
}

pub(crate) async fn evaluate(
    module: &Module,
    context: &str,
    (target, arguments): (Target, Vec<Value>),
    environment: &dyn Environment,
    budgets: Budgets,
) -> Outcome {
    let (jobs, mut posted) = mpsc::unbounded();
    let machine = Machine {
        module,
        context,
        environment,
        budgets,
        steps: Budget::new("steps", budgets.steps),
        tool_calls: Budget::new("tool_calls", budgets.tool_calls),
        infers: Budget::new("infers", budgets.infers),
        steps_this_turn: AtomicUsize::new(0),
        jobs,
    };
    let mut whole = machine.post(target, arguments, 0).boxed();
    let mut tasks = FuturesUnordered::new();
    std::future::poll_fn(|context| {
        machine.steps_this_turn.store(0, Ordering::Relaxed);
        loop {
            while let Poll::Ready(Some(())) = tasks.poll_next_unpin(context) {}
            if let Poll::Ready(outcome) = whole.poll_unpin(context) {
                return Poll::Ready(outcome);
            }
            match posted.poll_next_unpin(context) {
                Poll::Ready(Some(job)) => tasks.push(machine.carry_out(job)),
                _ => return Poll::Pending,
            }
        }
    })
    .await
}

/// The checks rule this out.
fn ill_typed() -> Failure {
    FailureClass::Integrity.because("a value is not of its checked type")
}

impl Machine<'_> {
    async fn post(&self, target: Target, scope: Vec<Value>, nesting: usize) -> Outcome {
        let (outcome, received) = oneshot::channel();
        let _ = self.jobs.unbounded_send(Job { target, scope, nesting, outcome });
        received.await.unwrap_or_else(|_| Err(FailureClass::Cancelled.because("the run was stopped")))
    }

    async fn carry_out(&self, Job { target, scope, nesting, outcome }: Job) {
        let (body, types) = match &target {
            Target::Program(program) => (&program.body, &program.types),
            Target::Function(name) => (&self.module.functions[name].body, &self.module.types),
        };
        let _ = outcome.send(self.eval(body, &mut Frame { scope, nesting, types }).await);
    }

    fn spend_steps(&self, steps: usize) -> Result<(), Failure> {
        self.steps_this_turn.fetch_add(steps, Ordering::Relaxed);
        self.steps.spend(steps)
    }

    fn eval<'a>(&'a self, expr: &'a Expr, frame: &'a mut Frame) -> BoxFuture<'a, Outcome> {
        let turn = std::future::poll_fn(|context| {
            if self.steps_this_turn.load(Ordering::Relaxed) < STEPS_PER_TURN {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        });
        Box::pin(async move {
            turn.await;
            let outcome = self.operate(&expr.op, frame).await.and_then(within_limits);
            outcome.map_err(|failure| Failure { span: failure.span.or(Some(expr.span)), ..failure })
        })
    }

    /// What `expr` binds does not leak.
    async fn scoped(&self, expr: &Expr, frame: &mut Frame<'_>, bound: Vec<Value>) -> Outcome {
        let before = frame.scope.len();
        frame.scope.extend(bound);
        let outcome = self.eval(expr, frame).await;
        frame.scope.truncate(before);
        outcome
    }

    async fn operate(&self, op: &Op, frame: &mut Frame<'_>) -> Outcome {
        self.spend_steps(1)?;
        match op {
            Op::Constant(value) => Ok(value.clone()),
            Op::Local(place) => frame.scope.get(*place).cloned().ok_or_else(ill_typed),
            Op::Apply(operator, operands) => {
                let operands = self.each(operands, frame).await?;
                self.spend_steps(operator.cost(&operands))?;
                operator.apply(operands)
            }
            Op::ShortCircuit { decisive, operands } => self.short_circuit(*decisive, operands, frame).await,
            Op::Seq(steps) => {
                let mut last = Value::Nil;
                for step in steps {
                    last = self.eval(step, frame).await?;
                }
                Ok(last)
            }
            Op::Bind(value) => {
                let value = self.eval(value, frame).await?;
                frame.scope.push(value);
                Ok(Value::Nil)
            }
            Op::If(parts) => {
                let arm = if self.truth(&parts[0], frame).await? { &parts[1] } else { &parts[2] };
                self.scoped(arm, frame, Vec::new()).await
            }
            Op::Match(value, arms) => self.matching(value, arms, frame).await,
            Op::Fallback(arms) => match self.scoped(&arms[0], frame, Vec::new()).await {
                Err(failure) if failure.class.is_catchable() => {
                    self.scoped(&arms[1], frame, Vec::new()).await
                }
                outcome => outcome,
            },
            Op::Map(parts) => self.map(&parts[0], &parts[1], frame).await,
            // Boxed, so that every other step's future stays small.
            Op::Par(branches) => self.par(branches, frame).boxed().await,
            Op::Tool(tool, arguments) => self.tool(tool, arguments, frame).boxed().await,
            Op::Infer(infer) => self.infer(infer, frame).boxed().await,
            Op::Run(program) => self.run(program, frame).boxed().await,
            Op::Function(name, arguments) => self.function(name, arguments, frame).boxed().await,
        }
    }

    async fn each(&self, exprs: &[Expr], frame: &mut Frame<'_>) -> Result<Vec<Value>, Failure> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.eval(expr, frame).await?);
        }
        Ok(values)
    }

    async fn truth(&self, expr: &Expr, frame: &mut Frame<'_>) -> Result<bool, Failure> {
        if let Value::Bool(truth) = self.eval(expr, frame).await? { Ok(truth) } else { Err(ill_typed()) }
    }

    async fn short_circuit(&self, decisive: bool, operands: &[Expr], frame: &mut Frame<'_>) -> Outcome {
        let mut truth = self.truth(&operands[0], frame).await?;
        let before = frame.scope.len();
        for operand in &operands[1..] {
            if truth != decisive {
                truth = self.truth(operand, frame).await?;
            }
        }
        frame.scope.truncate(before);
        Ok(Value::Bool(truth))
    }

    async fn matching(&self, value: &Expr, arms: &[Arm], frame: &mut Frame<'_>) -> Outcome {
        let Value::Object(Tag::Variant(_, variant), members, _) = self.eval(value, frame).await? else {
            return Err(ill_typed());
        };
        let arm = arms.iter().find(|arm| arm.variant == variant).ok_or_else(ill_typed)?;
        self.spend_steps(arm.fields.len())?;
        let bound: Option<Vec<_>> = arm.fields.iter().map(|field| members.get(field).cloned()).collect();
        self.scoped(&arm.body, frame, bound.ok_or_else(ill_typed)?).await
    }

    async fn map(&self, list: &Expr, body: &Expr, frame: &mut Frame<'_>) -> Outcome {
        let Value::List(elements, _) = self.eval(list, frame).await? else { return Err(ill_typed()) };
        if elements.len() > self.budgets.map_elements {
            return Err(Failure::over_budget("map_elements", self.budgets.map_elements));
        }
        let (mut results, mut bytes) = (Vec::with_capacity(elements.len()), 0);
        for element in elements.iter() {
            let result = self.scoped(body, frame, vec![element.clone()]).await?;
            bytes += result.bulk().bytes;
            results.push(result);
            // The list is refused whatever follows.
            if bytes > limits::VALUE_BYTES {
                break;
            }
        }
        Ok(Value::list(results))
    }

    async fn par(&self, branches: &Named, frame: &Frame<'_>) -> Outcome {
        self.spend_steps(branches.len() * frame.scope.len())?;
        let mut frames = vec![frame.clone(); branches.len()];
        let started: Vec<_> =
            branches.iter().zip(&mut frames).map(|((_, body), frame)| self.eval(body, frame)).collect();
        let (mut members, mut first_failure) = (Members::new(), None);
        for ((name, _), outcome) in branches.iter().zip(join_all(started).await) {
            match outcome {
                Ok(value) => drop(members.insert(name.clone(), value)),
                Err(failure) if !failure.class.is_catchable() => return Err(failure),
                Err(failure) => {
                    let message = format!("the branch `{name}` failed: {}", failure.message);
                    first_failure.get_or_insert(Failure {
                        class: FailureClass::Parallel,
                        message,
                        ..failure
                    });
                }
            }
        }
        first_failure.map_or_else(|| Ok(Value::object(Tag::Map, members)), Err)
    }

    async fn tool(&self, tool: &str, arguments: &Named, frame: &mut Frame<'_>) -> Outcome {
        let mut given = serde_json::Map::new();
        for (name, argument) in arguments {
            let value = self.eval(argument, frame).await?;
            self.spend_steps(value.bulk().steps_to_copy())?;
            given.insert(name.to_string(), value.to_json());
        }
        if !self.is_within_gate(tool) {
            return Err(
                FailureClass::Authority.because(format!("the package does not declare the tool `{tool}`"))
            );
        }
        self.tool_calls.spend(1)?;
        let result = self.environment.call(tool, given).await?;
        Value::from_json(&result, limits::VALUE_DEPTH).ok_or_else(|| {
            FailureClass::Tool
                .because(format!("`{tool}` gave JSON that nests too deeply or has too large a number"))
        })
    }

    async fn function(&self, name: &Arc<str>, arguments: &[(usize, Expr)], frame: &mut Frame<'_>) -> Outcome {
        let mut scope = vec![Value::Nil; arguments.len()];
        for (place, argument) in arguments {
            scope[*place] = self.eval(argument, frame).await?;
        }
        self.post(Target::Function(name.clone()), scope, frame.nesting).await
    }

    async fn run(&self, program: &Expr, frame: &mut Frame<'_>) -> Outcome {
        let Value::Program(program) = self.eval(program, frame).await? else { return Err(ill_typed()) };
        if frame.nesting >= self.budgets.program_nesting {
            return Err(Failure::over_budget("program_nesting", self.budgets.program_nesting));
        }
        // The child's places are in no file of the package.
        let outcome = self.post(Target::Program(program), Vec::new(), frame.nesting + 1).await;
        outcome.map_err(|failure| Failure { span: None, ..failure })
    }
}

fn within_limits(value: Value) -> Outcome {
    let bulk = value.bulk();
    if bulk.bytes <= limits::VALUE_BYTES && bulk.depth <= limits::VALUE_DEPTH {
        return Ok(value);
    }
    let (size, depth) = (opkit_sdk_schema::limits::size(limits::VALUE_BYTES), limits::VALUE_DEPTH);
    Err(FailureClass::Resource.because(format!("a value is past the limit of {size} or {depth} levels")))
}
