/* The rules on where a node lives, what it is called and what it may read. */
#include "postgres.h"

#include "standard/rules.h"

void
rule_layer_order(Subject *subject)
{
	ListCell *cell;

	foreach (cell, subject->layer != NULL ? subject->node->parents : NIL)
	{
		const ProjectNode *parent = lfirst(cell);
		const Layer *layer = subject_layer_of(subject, parent);

		if (layer != NULL && layer->rank > subject->layer->rank)
			report_breach(subject, "Move what both need into the earlier layer.",
						  "is in layer %s, but reads \"%s\" of the later layer %s",
						  subject->layer->key, parent->name, layer->key);
	}
}

void
rule_source_access(Subject *subject)
{
	ListCell *cell;

	foreach (cell, subject_is_in(subject, LAYER_STG) ? NIL : subject->node->parents)
	{
		const ProjectNode *parent = lfirst(cell);

		if (parent->type == RESOURCE_SOURCE)
			report_breach(subject, "Read the source's stg model instead.",
						  "reads source \"%s\" from outside layer stg", parent->name);
	}
}

void
rule_exposure(Subject *subject)
{
	ListCell *cell;

	foreach (cell, subject->node->parents)
	{
		const ProjectNode *parent = lfirst(cell);
		const Layer *layer = subject_layer_of(subject, parent);

		if (parent->type == RESOURCE_SOURCE || (layer != NULL && layer->rank == LAYER_STG))
			report_breach(subject, "Serve it from a mart.", "reads \"%s\" of layer %s",
						  parent->name, parent->type == RESOURCE_SOURCE ? "raw" : "stg");
	}
}

void
rule_folder(Subject *subject)
{
	const Layer *layer = subject->layer;

	if (layer == NULL && subject->node->type == RESOURCE_MODEL)
		report_breach(subject, "Move it into the folder of a layer of models.", "is in no layer");
	else if (layer != NULL && layer->folders != NIL && layer_match_folder(layer, subject->node) < 0)
		report_breach(subject, psprintf("Move it to %s.", texts_alternatives(layer->folders)),
					  "is outside the folder of layer %s", layer->key);
}

/* As many names as folders go in pairs, as fct_* does with mart/fct. */
void
rule_name(Subject *subject)
{
	Layer layer;
	int folder;

	if (subject->layer == NULL || subject->layer->names == NIL)
		return;
	layer = *subject->layer;
	folder = layer_match_folder(&layer, subject->node);
	if (folder >= 0 && list_length(layer.names) == list_length(layer.folders))
		layer.names = list_make1(list_nth(layer.names, folder));
	if (layer_match_name(&layer, subject->node) < 0)
		report_breach(subject, psprintf("Name it like %s.", texts_alternatives(layer.names)),
					  "is not named as layer %s requires", layer.key);
}

void
rule_layer_tag(Subject *subject)
{
	const Layer *own = subject->layer;

	for (int rank = 0; own != NULL && rank < LAYER_COUNT; rank++)
	{
		const Layer *layer = subject->settings->layers[rank];
		int tag = layer != NULL ? layer_match_tag(layer, subject->node) : -1;

		if (layer == own && own->tags != NIL && tag < 0)
			report_breach(subject, psprintf("Add the tag %s.", texts_alternatives(own->tags)),
						  "lacks the tag of layer %s", own->key);
		else if (layer != own && tag >= 0)
			report_breach(subject,
						  psprintf("Remove the tag \"%s\".", (char *) list_nth(layer->tags, tag)),
						  "is in layer %s, but has the tag of layer %s", own->key, layer->key);
	}
}
