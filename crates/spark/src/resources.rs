//! GPUs and other custom resources: Spark's `ResourceRequestHelper`, and the task limit of its `ResourceProfile`.

use yarnsim_model::{ConfError, Resource, ResourceTypes, Settings};

use crate::keys::{FPGA_NAME, GPU_NAME, SPARK_RESOURCE, YARN_RESOURCE};

/// What the container of an `executor`, the `driver` or the `am` asks for beside memory and cores. As in Spark, a type
/// that YARN does not know is left out.
pub(crate) fn custom_size(settings: &Settings, role: &str) -> Result<Resource, ConfError> {
    let types = ResourceTypes::read(settings)?;
    let mut size = types.read_amounts(settings, &YARN_RESOURCE, &[role])?;
    for (name, yarns_name) in [("gpu", GPU_NAME), ("fpga", FPGA_NAME)] {
        let key = SPARK_RESOURCE.at(&[role, name]);
        if let (Some(amount), Some(kind)) = (settings.find(&key)?, types.find(&settings.get::<String>(&yarns_name)?))
            && types.custom().contains(&kind)
        {
            size = size.with(kind, types.amount(kind, amount).map_err(|problem| settings.error(&key, problem))?);
        }
    }
    Ok(size)
}

/// How many tasks an executor's custom resources are enough for. A fraction lets whole tasks share each unit.
pub(crate) fn slots(settings: &Settings) -> Result<i64, ConfError> {
    const PREFIX: &str = "spark.task.resource.";
    let mut slots = i64::MAX;
    for key in settings.names_under(PREFIX) {
        let Some(name) = key[PREFIX.len()..].strip_suffix(".amount") else { continue };
        let Some(of_task) = settings.find::<f64>(key)?.filter(|&amount| amount > 0.0) else { continue };
        let executors_key = SPARK_RESOURCE.at(&["executor", name]);
        let of_executor = f64::from(settings.find::<u32>(&executors_key)?.unwrap_or(0));
        let fitting = if of_task < 1.0 { of_executor * (1.0 / of_task).floor() } else { of_executor / of_task };
        if fitting < 1.0 {
            return Err(settings.error(key, format!("a task needs more than {executors_key} gives an executor")));
        }
        slots = slots.min(fitting as i64);
    }
    Ok(slots)
}

#[cfg(test)]
mod tests {
    use yarnsim_model::Conf;

    use super::*;

    fn conf(of_task: &str) -> Conf {
        Conf::from_iter([
            ("yarn.resource-types", "licence,yarn.io/gpu"),
            ("spark.yarn.executor.resource.licence.amount", "3"),
            ("spark.executor.resource.gpu.amount", "2"),
            ("spark.executor.resource.fpga.amount", "1"),
            ("spark.task.resource.gpu.amount", of_task),
        ])
    }

    #[test]
    fn sparks_names_become_yarns() {
        let size = |role| custom_size(&Settings::new([&conf("1")]), role).unwrap().custom();
        assert_eq!([size("executor"), size("driver")], [[3, 2, 0, 0], [0; 4]]);
    }

    #[test]
    fn tasks_share_a_gpu_whole() {
        let slots = |of_task| slots(&Settings::new([&conf(of_task)])).ok();
        assert_eq!(["1", "2", "0.3", "3"].map(slots), [Some(2), Some(1), Some(6), None]);
    }
}
