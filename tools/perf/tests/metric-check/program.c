// SPDX-License-Identifier: GPL-2.0
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

/* Below this, arithmetic on whole numbers is exact. */
#define EXACT_INTEGERS	0x1p53
/* The distance of a NaN from either truth: beyond any gap. */
#define UNDEFINED_DISTANCE	8
/* Passing over this many instructions costs as much as running one. */
#define SKIPS_PER_OPERATION	4
/* Every instruction has this bit, which is set only for the first run. */
#define FIRST_RUN	(1ULL << 63)

/* Variables share a bit when there are many, which costs only time. */
static uint64_t input_bit(int variable)
{
	return 1ULL << (variable % 63);
}

static int emit(struct program *program, struct instruction instruction)
{
	instruction.inputs = FIRST_RUN;
	if (instruction.op == OP_NAME)
		instruction.inputs |= input_bit(instruction.arg[0]);
	for (int n = 0; n < expr_arity(instruction.op); n++)
		instruction.inputs |= program->code[instruction.arg[n]].inputs;
	program->code[program->length] = instruction;
	return program->length++;
}

static int emit_variable(struct program *program, struct variable *variable)
{
	int index = program->nr_variables++;

	program->variables = grow(program->variables, index, sizeof(*program->variables));
	program->variables[index] = variable;
	return emit(program, (struct instruction){ .op = OP_NAME, .arg = { index } });
}

static int *emit_formula(struct program *program, const struct formula *formula,
			 unsigned int id);

/* A metric or variable is compiled once, however often it is used. */
static int emit_binding(struct program *program, const struct binding *binding, unsigned int id)
{
	struct metric *metric = binding->metric;
	struct mark *mark = metric ? &metric->compiled : &binding->variable->compiled;

	if (mark->program == id)
		return mark->slot;
	mark->program = id;
	if (metric) {
		int *slots = emit_formula(program, &metric->formula, id);

		mark->slot = slots[root_of(&metric->formula)];
		free(slots);
	} else {
		mark->slot = emit_variable(program, binding->variable);
	}
	return mark->slot;
}

static int *emit_formula(struct program *program, const struct formula *formula,
			 unsigned int id)
{
	int *slots = xrealloc(NULL, formula->expr.nr_nodes * sizeof(*slots));

	for (int i = 0; i < formula->expr.nr_nodes; i++) {
		const struct expr_node *node = &formula->expr.nodes[i];
		struct instruction instruction = { .op = node->op, .number = node->number };

		for (int n = 0; n < expr_arity(node->op); n++)
			instruction.arg[n] = slots[node->arg[n]];
		slots[i] = node->name ? emit_binding(program, &formula->bindings[i], id) :
					emit(program, instruction);
	}
	return slots;
}

void program_compile(struct program *program, struct table *table,
		     const struct formula *formula)
{
	*program = (struct program){
		.code = xrealloc(NULL, formula->expanded_terms * sizeof(*program->code)),
		.changed = FIRST_RUN,
	};
	program->slots = emit_formula(program, formula, ++table->nr_programs);
	program->values = xrealloc(NULL, program->length * sizeof(*program->values));
	memset(program->values, 0, program->length * sizeof(*program->values));
	program->inputs = xrealloc(NULL, program->nr_variables * sizeof(*program->inputs));
}

void program_free(struct program *program)
{
	free(program->code);
	free(program->values);
	free(program->variables);
	free(program->inputs);
	free(program->slots);
}

double gap_between(double a, double b)
{
	double gap = fabs(a - b);

	/* The ratio alone would give no slope when one side is zero. */
	return gap > 0 && isfinite(gap) ? 1 + gap / (fabs(a) + fabs(b)) + log1p(gap) / 64 : 1;
}

static double rounding_error(double number)
{
	bool exact = fabs(number) < EXACT_INTEGERS && number == (double)(int64_t)number;

	return exact ? 0 : fabs(number) * DBL_EPSILON;
}

static double inherited_error(enum expr_op op, const struct value *a, const struct value *b,
			      double result)
{
	switch (op) {
	case OP_MUL:
		return a->error * fabs(b->number) + b->error * (fabs(a->number) + a->error);
	case OP_DIV:
	case OP_D_RATIO:
		return b->number == 0 ? 0 :
		       (a->error + b->error * fabs(result)) / (fabs(b->number) - b->error);
	default:
		return a->error + b->error;
	}
}

static void run_arithmetic(enum expr_op op, const struct value *a, const struct value *b,
			   struct value *out)
{
	double number = expr_apply(op, a->number, b->number, 0);
	double error = inherited_error(op, a, b, number);

	error += error > 0 ? fabs(number) * DBL_EPSILON : rounding_error(number);
	out->number = fabs(number) <= error && isfinite(number) ? 0 : number;
	out->error = error + (out->number == 0 ? fabs(number) : 0);
	out->fallback = a->fallback || b->fallback || isnan(a->number) || isnan(b->number) ||
			(op == OP_D_RATIO && b->number == 0);
}

static void run_truth(enum expr_op op, const struct value *a, const struct value *b,
		      struct value *out)
{
	double change = 1;	/* the distance to the other answer */
	bool truth;

	out->number = expr_apply(op, a->number, b->number, 0);
	out->error = 0;
	out->fallback = a->fallback || b->fallback || isnan(a->number) || isnan(b->number);
	if (expr_is_comparison(op) && fabs(a->number - b->number) <= a->error + b->error)
		out->number = 0;
	truth = out->number != 0;

	if (expr_is_comparison(op))
		change = gap_between(a->number, b->number);
	else if (op != OP_XOR && truth == (op == OP_OR))
		change = a->distance[!truth] + b->distance[!truth];
	else if (op != OP_XOR)
		change = fmin(a->distance[!truth], b->distance[!truth]);
	out->distance[truth] = 0;
	out->distance[!truth] = change;
}

static void run_instruction(struct program *program, const struct instruction *instruction,
			    struct value *out)
{
	const struct value *a, *b, *condition;
	enum expr_op op = instruction->op;

	if (op == OP_NAME) {
		out->number = program->inputs[instruction->arg[0]];
	} else if (op == OP_NUMBER) {
		out->number = instruction->number;
		out->error = rounding_error(out->number);
	} else {
		a = &program->values[instruction->arg[0]];
		b = op == OP_NEG ? a : &program->values[instruction->arg[1]];
		if (op == OP_IF) {
			condition = &program->values[instruction->arg[IF_CONDITION]];
			*out = condition->number == 0 ? *b : *a;
			out->fallback |= condition->fallback || isnan(condition->number);
			return;
		}
		if (expr_is_comparison(op) || expr_is_logical(op)) {
			run_truth(op, a, b, out);
			return;
		}
		run_arithmetic(op, a, b, out);
	}
	out->distance[false] = out->number != 0;
	out->distance[true] = out->number == 0;
}

void program_set(struct program *program, int variable, double value)
{
	program->inputs[variable] = value;
	program->changed |= input_bit(variable);
}

int program_run(struct program *program)
{
	int work = program->length / SKIPS_PER_OPERATION;

	for (int i = 0; i < program->length; i++) {
		struct value *value = &program->values[i];

		if (!(program->code[i].inputs & program->changed))
			continue;
		work++;
		run_instruction(program, &program->code[i], value);
		if (!isfinite(value->number)) {
			value->distance[false] = UNDEFINED_DISTANCE;
			value->distance[true] = UNDEFINED_DISTANCE;
		}
	}
	program->changed = 0;
	return work;
}

double program_stuckness(const struct program *program)
{
	const struct value *values = program->values;
	double stuckness = 0;

	for (int i = 0; i < program->length; i++) {
		const struct instruction *instruction = &program->code[i];
		double number = values[i].number;

		if (instruction->op < OP_ADD || (number != 0 && isfinite(number)))
			continue;
		if (instruction->op == OP_MIN || instruction->op == OP_MAX)
			stuckness += gap_between(values[instruction->arg[0]].number,
						 values[instruction->arg[1]].number);
		else
			stuckness++;
	}
	return stuckness;
}
