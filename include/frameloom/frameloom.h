#pragma once

#include "frameloom/error.h"
#include "frameloom/query.h"
#include "frameloom/report.h"
#include "frameloom/video.h"
